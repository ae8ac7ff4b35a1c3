"""Triangle meshes on the host: welding, shells, mending, and their paths during a frame. No kernels."""
