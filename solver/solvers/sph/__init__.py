"""Smoothed particle hydrodynamics: liquid as particles alone."""
