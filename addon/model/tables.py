"""Blender properties made from the solver's settings, and their values read back as tables of a scene file."""

from dataclasses import Field, fields, is_dataclass
from typing import Any

import bpy

from ...solver.scene import settings
from ...solver.scene.schema import Choice, about, keyable
from ...solver.scene.substance import OwnLiquid
from ..common import compat
from . import overrides

# The exporter takes these from the object itself.
_FROM_OBJECT = {
    *("name", "min", "max", "box", "sphere", "mesh", "recording", "scale", "rotation", "position", "keys"),
    *("points", "radii", "tilts", "closed", "follow"),
}
_SCENE_FILES_ONLY = {"sliding", "no_slip", "upres_from", "preset"}


def _named(table: Any, *names: str) -> list[Field[Any]]:
    """Several tables have a density or a velocity, so a name alone does not tell a setting."""
    return [setting for setting in fields(table) if setting.name in names]


_SLIDER_LIMITS = {
    setting: limits
    for table, names, limits in (
        (settings.Domain, ["resolution"], (16, 512)),
        (settings.Domain, ["cell_size"], (0.001, 1.0)),
        (settings.Domain, ["time_scale"], (0.005, 4.0)),
        (settings.Domain, ["preroll"], (0.0, 30.0)),
        (settings.Emitter, ["velocity"], (-20.0, 20.0)),
        (settings.Emitter, ["density", "temperature"], (0.0, 5.0)),
        (settings.Emitter, ["normal_speed"], (0.0, 20.0)),
        (settings.Emitter, ["rate"], (0.0, 1000.0)),
        (settings.Guide, ["speed"], (0.0, 20.0)),
        (settings.Guide, ["radius", "reach"], (0.0001, 5.0)),
        (settings.Guide, ["spin"], (-5.0, 5.0)),
        (settings.Tracers, ["rate"], (0.0, 20_000.0)),
        (settings.Tracers, ["life"], (0.1, 30.0)),
        (settings.Tracers, ["radius"], (0.0, 0.1)),
        (settings.Tracers, ["sinking"], (-2.0, 5.0)),
        (settings.Emitter, ["burst_size", "burn_time"], (0.0, 50.0)),
        (settings.Emitter, ["burst_direction"], (-1.0, 1.0)),
        (settings.Emitter, ["spikes", "trails"], (0, 200)),
        (settings.Emitter, ["shock_ring"], (0.0, 5.0)),
        (settings.Output, ["scatter"], (0.0, 5.0)),
        (settings.Gas, ["wind"], (-20.0, 20.0)),
        (settings.Gas, ["disturbance_size", "flame_spread"], (0.001, 10.0)),
        (settings.Gas, ["radiation"], (0.0, 10.0)),
        (settings.Gas, ["buoyancy", "weight"], (-2.0, 2.0)),
        (settings.Gas, ["dissolve", "cooling", "smoke_from_fire"], (0.0, 5.0)),
        (settings.Gas, ["viscosity", "diffusion"], (0.0, 0.1)),
        (settings.Liquid, ["viscosity", "yield_stress", "heat_speed"], (0.0, 1000.0)),
        (OwnLiquid, ["viscosity", "yield_stress"], (0.0, 1000.0)),
        (settings.Liquid, ["real_size"], (0.0, 10.0)),
        (settings.Liquid, ["surface_tension"], (0.0, 1.0)),
        (settings.Liquid, ["whitewater"], (0.0, 5.0)),
        (settings.Liquid, ["foam_life"], (0.1, 30.0)),
        (settings.Sea, ["wave_height"], (0.0, 10.0)),
        (settings.Sea, ["wave_length", "depth"], (0.1, 200.0)),
        (settings.Sea, ["direction"], (-360.0, 360.0)),
        (settings.Sea, ["current"], (-10.0, 10.0)),
        (settings.Sea, ["rim"], (0.0, 50.0)),
        (settings.Liquid, ["mixing"], (0.0, 20.0)),
    )
    for setting in _named(table, *names)
}
_DECIMALS = {
    **dict.fromkeys(_named(settings.Domain, "cell_size") + _named(settings.Tracers, "radius"), 4),
    **dict.fromkeys(_named(settings.Emitter, "rate") + _named(settings.Guide, "radius", "reach"), 3),
    **dict.fromkeys(_named(settings.Gas, "viscosity", "diffusion"), 6),
    **dict.fromkeys(_named(settings.Gas, "flame_height", "disturbance_size"), 3),
    **dict.fromkeys(_named(settings.Liquid, "viscosity", "surface_tension") + _named(settings.Domain, "time_scale"), 3),
    **dict.fromkeys(_named(OwnLiquid, "viscosity") + _named(settings.Liquid, "real_size", "air_exchange"), 3),
    **dict.fromkeys(
        _named(settings.Liquid, "density") + _named(OwnLiquid, "density") + _named(settings.Collider, "density"), 0
    ),
}


def exposed(table: Any, *fluids: str) -> list[Field[Any]]:
    """The settings of a table that an artist sets in a panel: those for any of these fluids or solvers, or else all."""
    shown = [setting for setting in fields(table) if setting.name not in _FROM_OBJECT | _SCENE_FILES_ONLY]
    return [setting for setting in shown if not fluids or about(setting).only in ("", *fluids)]


def choices(setting: Field[Any]) -> list[Choice]:
    return [choice for choice in about(setting).choices if choice.value not in _SCENE_FILES_ONLY]


def tag_owner(group: Any, _context: bpy.types.Context) -> None:
    """Blender does not count a script's change to an add-on's property as a change to the scene."""
    overrides.prepare(group.id_data)
    group.id_data.update_tag(refresh={"OBJECT"})


def make_property(setting: Field[Any]) -> Any:
    details = about(setting)
    # What an emitter's own liquid leaves open starts as the domain's does.
    default = getattr(settings.Liquid, setting.name) if setting.default is None else setting.default
    # Blender would multiply a property that has a unit by the scene's unit scale, so the label holds the unit.
    common: dict[str, Any] = {
        "name": f"{details.label} ({details.unit})" if details.unit else details.label,
        "description": details.description,
        "options": {"ANIMATABLE"} if details.keyable else set(),
        "update": tag_owner,
    }
    if details.choices:
        items = [(choice.value.upper(), choice.label, choice.description, choice.number) for choice in choices(setting)]
        return bpy.props.EnumProperty(items=items, default=str(default).upper(), **common)
    if isinstance(default, str):
        is_path = {"subtype": "DIR_PATH", "options": compat.PATH_OPTIONS} if setting.name == "start_from" else {}
        return bpy.props.StringProperty(**common | is_path)
    if isinstance(default, bool):
        return bpy.props.BoolProperty(default=default, **common)
    number = int if isinstance(default, int) else float
    assert details.minimum is not None and details.maximum is not None, "every number has a range"
    common |= {"default": default, "min": number(details.minimum), "max": number(details.maximum)}
    if setting in _SLIDER_LIMITS:
        common["soft_min"], common["soft_max"] = _SLIDER_LIMITS[setting]
    if setting in _DECIMALS:
        # A step counts in hundredths.
        common |= {"precision": _DECIMALS[setting], "step": {0: 100, 3: 1, 4: 0.1, 6: 0.01}[_DECIMALS[setting]]}
    if isinstance(default, tuple):
        return bpy.props.FloatVectorProperty(subtype="COLOR" if setting.name == "color" else "XYZ", **common)
    return bpy.props.IntProperty(**common) if number is int else bpy.props.FloatProperty(**common)


def is_table(setting: Field[Any]) -> bool:
    return is_dataclass(setting.default) or setting.name == "liquid"


def make_properties(table: Any) -> dict[str, Any]:
    """A property for each plain setting of a table. Tables inside it need a group of their own."""
    return {setting.name: make_property(setting) for setting in exposed(table) if not is_table(setting)}


def read_table(group: Any, table: Any, *fluids: str) -> dict[str, Any]:
    values = {setting.name: _read(getattr(group, setting.name), setting, fluids) for setting in exposed(table, *fluids)}
    return values | {"liquid": None} if "liquid" in values and not group.use_liquid else values


def keys_of(tables: dict[int, dict[str, Any]]) -> list[dict[str, Any]]:
    """A scene file's keys for values at successive frames: each value that changes, on the frames where it does."""
    first = min(tables)
    keys: dict[int, dict[str, Any]] = {}
    for name in tables[first]:
        changes = [frame for frame in tables if tables[frame][name] != tables.get(frame - 1, tables[frame])[name]]
        for frame in (first, *changes, *(frame - 1 for frame in changes)) if changes else ():
            keys.setdefault(frame, {"frame": frame})[name] = tables[frame][name]
    return [keys[frame] for frame in sorted(keys)]


def keyed_table(tables: dict[int, dict[str, Any]], table: Any) -> dict[str, Any]:
    """The first of a table's values at successive frames, with the keys of those that can have them."""
    first = tables[min(tables)]
    names = [setting.name for setting in keyable(table) if setting.name in first]
    return first | {"keys": keys_of({frame: {name: own.get(name) for name in names} for frame, own in tables.items()})}


def rounded(value: float) -> float:
    """Blender keeps 32 bits, which would put 0.001 just outside a range that ends there."""
    return float(f"{value:.7g}")


def _read(value: Any, setting: Field[Any], fluids: tuple[str, ...]) -> Any:
    if is_table(setting):
        return read_table(value, setting.default) if setting.default else read_table(value, OwnLiquid, *fluids)
    if isinstance(value, str):
        return value.lower() if about(setting).choices else value
    if isinstance(value, float):
        return rounded(value)
    return list(value) if isinstance(setting.default, tuple) else value
