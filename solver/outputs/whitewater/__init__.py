"""Spray, foam and bubbles, made from the particles of either liquid solver."""
