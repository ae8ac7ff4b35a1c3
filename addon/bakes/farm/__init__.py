"""Pack for Farm: one folder that renders anywhere."""
