"""One file for each on-disk format."""
