"""What joins a tank's surface to the endless sea: the seam in its rim, and the wake that goes on beyond."""
