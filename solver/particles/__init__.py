"""Particles: storage, sorting, neighbours and collisions with walls."""
