"""What would give a formula to a query that has none."""
