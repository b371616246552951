"""Series of epochs, zones, limits and monitoring points."""
