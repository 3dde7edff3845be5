"""ID and IDC on trees of bit masks, the shortening of their formulas, and their proofs."""
