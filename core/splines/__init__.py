"""B-spline bases, curves and surfaces, per-cell sums and their solvers."""
