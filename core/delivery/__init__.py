"""The files and layers that a result is delivered as."""
