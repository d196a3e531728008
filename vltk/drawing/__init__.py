"""Predictions drawn over their images."""
