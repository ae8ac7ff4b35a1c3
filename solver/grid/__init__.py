"""The staggered grid and lists of its cells."""
