"""The solver's side of live mode. `wire`, `brushes` and `strokes` hold no kernels, so the add-on may import them."""
