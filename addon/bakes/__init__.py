"""Making bakes, and keeping track of them."""
