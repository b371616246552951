"""The raw differences of two epochs in the cells that both show."""
