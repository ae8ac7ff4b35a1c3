"""Linear solvers: the Poisson equation by preconditioned conjugate gradients, and multigrid."""
