"""The base surface and the coordinates of one sheet."""
