"""Summaries, figures and the HTML reports."""
