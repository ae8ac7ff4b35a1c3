"""The machine's devices: finding them, trying them, and running work on the best one that holds up."""
