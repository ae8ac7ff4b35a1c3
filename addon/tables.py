"""Blender properties made from the solver's settings, and their values read back as tables of a scene file."""

from dataclasses import Field, fields, is_dataclass
from typing import Any

import bpy

from ..solver.scene.settings import KEYED, Choice, Output, about

# The exporter takes these from the object itself.
_FROM_OBJECT = {"name", "min", "max", "box", "sphere", "mesh", "recording", "scale", "rotation", "position", "keys"}
_SCENE_FILES_ONLY = {"sliding", "no_slip"}
KEYABLE = tuple(name for name in KEYED if name not in _FROM_OBJECT)
_SLIDER_LIMITS = {
    "resolution": (16, 512),
    "time_scale": (0.05, 4.0),
    "velocity": (-20.0, 20.0),
    **dict.fromkeys(("buoyancy", "weight"), (-2.0, 2.0)),
    **dict.fromkeys(("density", "temperature", "dissolve", "cooling", "smoke_from_fire"), (0.0, 5.0)),
    **dict.fromkeys(("viscosity", "diffusion"), (0.0, 0.1)),
}


def exposed(table: Any, *fluids: str) -> list[Field[Any]]:
    """The settings of a table that an artist sets in a panel: those for any of these fluids, or else all."""
    shown = [setting for setting in fields(table) if setting.name not in _FROM_OBJECT | _SCENE_FILES_ONLY]
    return [setting for setting in shown if not fluids or about(setting).only in ("", *fluids)]


def choices(setting: Field[Any]) -> list[Choice]:
    return [choice for choice in about(setting).choices if choice.value not in _SCENE_FILES_ONLY]


def tag_owner(group: Any, _context: bpy.types.Context) -> None:
    """Blender does not count a script's change to an add-on's property as a change to the scene."""
    group.id_data.update_tag(refresh={"OBJECT"})


def _is_output(setting: Field[Any]) -> bool:
    """The switches that save a grid have the names of settings that can be keyed."""
    return setting in fields(Output)


def make_property(setting: Field[Any]) -> Any:
    details, default = about(setting), setting.default
    # Blender would multiply a property that has a unit by the scene's unit scale, so the label holds the unit.
    common: dict[str, Any] = {
        "name": f"{details.label} ({details.unit})" if details.unit else details.label,
        "description": details.description,
        "options": {"ANIMATABLE"} if setting.name in KEYABLE and not _is_output(setting) else set(),
        "update": tag_owner,
    }
    if details.choices:
        items = [(choice.value.upper(), choice.label, choice.description, choice.number) for choice in choices(setting)]
        return bpy.props.EnumProperty(items=items, default=str(default).upper(), **common)
    if isinstance(default, bool):
        return bpy.props.BoolProperty(default=default, **common)
    common |= {"default": default, "min": details.minimum, "max": details.maximum}
    if setting.name in _SLIDER_LIMITS:
        common["soft_min"], common["soft_max"] = _SLIDER_LIMITS[setting.name]
    if setting.name in ("viscosity", "diffusion"):
        common |= {"precision": 6, "step": 0.01}
    if isinstance(default, tuple):
        return bpy.props.FloatVectorProperty(subtype="COLOR" if setting.name == "color" else "XYZ", **common)
    return bpy.props.IntProperty(**common) if isinstance(default, int) else bpy.props.FloatProperty(**common)


def make_properties(table: Any) -> dict[str, Any]:
    """A property for each plain setting of a table. Tables inside it need a group of their own."""
    return {setting.name: make_property(setting) for setting in exposed(table) if not is_dataclass(setting.default)}


def read_table(group: Any, table: Any, *fluids: str) -> dict[str, Any]:
    return {setting.name: _read(getattr(group, setting.name), setting) for setting in exposed(table, *fluids)}


def _read(value: Any, setting: Field[Any]) -> Any:
    if is_dataclass(setting.default):
        return read_table(value, setting.default)
    if isinstance(value, str):
        return value.lower()
    if isinstance(value, float):
        # Blender keeps 32 bits, which would put 0.001 just outside a range that ends there.
        return float(f"{value:.7g}")
    return list(value) if isinstance(setting.default, tuple) else value
