"""Results held against the truth, for SplineDeform and for its peers."""
