"""Parameterization: between world (x, y, z) and surface (u, v, offset)."""
