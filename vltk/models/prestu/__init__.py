"""PreSTU: Pre-Training for Scene-Text Understanding (Kil et al. 2023)."""
