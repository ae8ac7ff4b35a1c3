"""Blender's own interfaces, made easier to use."""
