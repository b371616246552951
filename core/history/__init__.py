"""A site over many epochs: its datum, its course in time, its events and its forecasts."""
