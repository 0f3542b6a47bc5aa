"""Measuring what a trained model does."""
