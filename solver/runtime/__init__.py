"""Quadrants and the machine: drivers, starting a device, arrays, child processes and timing."""
