"""Choosing a spline's complexity from the data."""
