"""From the differences of two epochs to their noise, the deformation and its tests. It estimates and never presents."""
