"""The buttons of live mode."""
