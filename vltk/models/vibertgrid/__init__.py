"""ViBERTgrid (Lin et al. 2021, arXiv 2105.11672)."""
