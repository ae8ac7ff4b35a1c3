"""Panels, menus, buttons and preferences."""
