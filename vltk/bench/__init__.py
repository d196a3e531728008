"""Measuring vltk: its speed, and the papers' tables."""
