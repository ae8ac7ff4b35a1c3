"""Drawing bakes without Blender."""
