"""The computations and file formats. Nothing here imports QGIS."""
