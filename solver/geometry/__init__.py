"""From triangles to what the solvers need: solids, wall velocities, emission and outflow."""
