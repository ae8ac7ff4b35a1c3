"""Choosing a device, trying it against known answers, and going on with another when it fails."""
