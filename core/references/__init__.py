"""References other than a scan: a design, and the ideal forms."""
