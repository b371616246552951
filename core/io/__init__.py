"""Reading and writing: point clouds, coordinate systems, saved frames and surfaces, results."""
