"""The part of Spindrift that runs inside Blender. It never imports the kernels."""

EXTENSION = __name__.rpartition(".")[0]
"""The extension's package, under which Blender keeps its preferences and user files."""
