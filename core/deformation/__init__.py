"""Epochs, their differences, and what can be said about them."""
