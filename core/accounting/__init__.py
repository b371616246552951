"""What only one of two scans shows: objects, losses, and surface that is missing or new."""
