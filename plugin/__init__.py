"""The QGIS side: lifecycle, provider, layer output and styling."""
