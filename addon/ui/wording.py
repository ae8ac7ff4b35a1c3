"""Text in the panels."""

import textwrap
from typing import Any

import bpy


def message(
    context: bpy.types.Context, layout: Any, text: str, icon: str, alert: bool = False, margin: int = 70
) -> None:
    """Labels do not wrap by themselves. `margin` is the part of the region's width that the text cannot use."""
    letters = int((context.region.width / context.preferences.system.ui_scale - margin) / 6.2)
    column = layout.column(align=True)
    column.alert, column.scale_y = alert, 0.85
    for number, line in enumerate(textwrap.wrap(text, max(letters, 16))):
        column.label(text=line, icon="BLANK1" if number else icon, translate=False)
