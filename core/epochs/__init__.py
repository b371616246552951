"""From a cloud on a site to the shape and the cell sums of each sheet."""
