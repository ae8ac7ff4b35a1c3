"""Ready-made settings, materials and scenes."""
