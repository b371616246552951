"""Zones, limits, monitoring points and the record of a result."""
