"""Which points lie on a surface, and which are plants, cables or passers-by in front of it."""
