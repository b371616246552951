"""From a cloud to its sheets and their open sides; and which sheet owns a point."""
