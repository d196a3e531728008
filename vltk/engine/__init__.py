"""Recipes, training, prediction and scoring, for any model."""
