"""How well two epochs are registered: their stable part, their offset and their alignment."""
