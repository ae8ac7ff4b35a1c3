"""Colliders on the device: triangles by cell, cut cells, face fractions and continuous collision detection."""
