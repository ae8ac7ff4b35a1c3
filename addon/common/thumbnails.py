"""Pictures as icons, and a gallery of buttons under them."""

from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any

import bpy.utils.previews

WIDTH = 6
"""Of a gallery's column, in the interface's units."""


@cache
def _previews() -> Any:
    return bpy.utils.previews.new()


def icon(picture: Path) -> int:
    """0 if there is no such file."""
    if str(picture) not in _previews() and picture.exists():
        _previews().load(str(picture), str(picture), "IMAGE")
    return _previews()[str(picture)].icon_id if str(picture) in _previews() else 0


def forget() -> None:
    bpy.utils.previews.remove(_previews())
    _previews.cache_clear()


def draw_gallery(layout: Any, columns: int, operator: str, presets: Iterable[tuple[str, str, int]]) -> None:
    """Each preset is the operator's `preset`, a label and an icon."""
    grid = layout.grid_flow(row_major=True, columns=columns, even_columns=True)
    for name, label, picture in presets:
        cell = grid.column(align=True)
        cell.template_icon(icon_value=picture, scale=WIDTH - 1)
        cell.operator(operator, text=label, translate=False).preset = name
