"""From a cloud to its sheets, their frames and open sides; and which sheet owns a point."""
