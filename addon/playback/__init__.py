"""Showing a bake with Blender's own readers, so that it needs no add-on."""
