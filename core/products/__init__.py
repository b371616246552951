"""Results as they are delivered: rasters, features, sections and exports."""
