"""Plots, animations and the HTML page."""
