"""Simulated scans whose true change is known. A seed always gives the same points."""
