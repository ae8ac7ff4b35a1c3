"""From the evaluated scene to a job for the solver."""
