"""Events across worlds, reduced to a product of interventional factors."""
