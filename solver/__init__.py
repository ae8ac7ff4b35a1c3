"""Spindrift's solvers, scene files and bake folders. Importing this package loads no kernels."""

__version__ = "0.1.0"
