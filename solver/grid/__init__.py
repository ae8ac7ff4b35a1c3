"""The staggered grid and its pressure solver."""
