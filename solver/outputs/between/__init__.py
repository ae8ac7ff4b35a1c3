"""Frames between two of a finished bake, for retiming and for loops."""
