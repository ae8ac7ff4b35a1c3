"""Writes docs/settings.md from the settings' own descriptions.

python scripts/settings_reference.py
"""

import json
from dataclasses import MISSING, Field, fields, is_dataclass
from pathlib import Path
from typing import Any

from spindrift.scene import object_settings, schema, settings, substance

PAGE = Path(__file__).resolve().parent.parent / "docs" / "settings.md"

_INTRODUCTION = """\
# Settings

Every key of a [scene file](scene-files.md), and what the panels call it. In a Blender script a choice is in upper
case: `emitter.mode = 'INFLOW'`. Settings that exist only in Blender are in [the add-on's manual](blender.md).
A setting marked ◆ can be [keyed](directing.md#keys). `scripts/settings_reference.py` writes this page.
"""

# A heading, its table, and the table whose keys it has besides.
_SECTIONS: list[tuple[str, type, type | None]] = [
    ("Top level", settings.Scene, None),
    ("`[domain]`", settings.Domain, None),
    ("`[domain.walls]`", settings.Walls, None),
    ("`[domain.sliding]`", settings.Sliding, None),
    ("`[liquid]`", settings.Liquid, None),
    ("`[sea]`", settings.Sea, None),
    ("`[sph]`", settings.Sph, None),
    ("`[gas]`", settings.Gas, None),
    ("`[look]`", settings.Look, None),
    ("`[tracers]`", settings.Tracers, None),
    ("`[output]`", settings.Output, None),
    ("`[[emitter]]`, `[[collider]]`, `[[outflow]]`, `[[guide]]` and `[[region]]`", object_settings.SceneObject, None),
    ("`[[emitter]]` also", settings.Emitter, object_settings.SceneObject),
    ("An emitter's `liquid`", substance.OwnLiquid, None),
    ("`[[collider]]` also", settings.Collider, object_settings.SceneObject),
    ("`[[guide]]` also", object_settings.Guide, object_settings.SceneObject),
    ("`box`", object_settings.Box, None),
    ("`sphere`", object_settings.Sphere, None),
    ("`[[force]]`", settings.Force, None),
    ("`[[stroke]]`", settings.Stroke, None),
    ("`[[keys]]` at the top level", settings.SceneKey, None),
]


def _row(field: Field[Any]) -> str:
    about = schema.about(field)
    default = "required" if field.default is MISSING else ""
    if not (default or is_dataclass(field.default) or field.default in (None, (), "")):
        default = f"`{json.dumps(field.default)}`"
    bounded = about.minimum is not None and about.maximum is not None and about.maximum < schema.MAX_FRAME
    values = f"{about.minimum:g} to {about.maximum:g} {about.unit}".strip() if bounded else about.unit
    meaning = "<br>".join([about.description, *(f"`{choice.value}`: {choice.description}" for choice in about.choices)])
    label = f"{about.label} ({about.only})" if about.only else about.label
    return f"| `{field.name}`{' ◆' * about.keyable} | {label} | {default} | {values} | {meaning} |"


def render() -> str:
    lines = [_INTRODUCTION]
    for heading, table, shared in _SECTIONS:
        listed = {field.name for field in fields(shared)} if shared else set()
        lines += [f"## {heading}", "", "| Key | Label | Default | Range | Meaning |", "|---|---|---|---|---|"]
        lines += [*(_row(field) for field in fields(table) if field.name not in listed), ""]
    return "\n".join(lines)


if __name__ == "__main__":
    PAGE.write_text(render(), encoding="utf-8")
