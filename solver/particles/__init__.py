"""Particle storage and sorting."""
