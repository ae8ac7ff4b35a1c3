"""What to simulate: settings and job files. No kernels, so the add-on may import it."""
