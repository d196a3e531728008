"""A run's report, made from its files."""
