"""Emitters and outflows of liquid."""
