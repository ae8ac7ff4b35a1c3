"""The bake folder: frames, checkpoints and statistics. No kernels, so the add-on may import it."""
