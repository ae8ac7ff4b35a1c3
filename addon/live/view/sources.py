"""What there is to draw: the live fluid, and bakes whose particles are shown as liquid."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from ....solver.apps.live.brushes import LOOKS
from ....solver.apps.live.wire import Message
from ....solver.cache.folder import BakeFolder
from ....solver.cache.ply import read_ply
from ....solver.errors import InputError
from ....solver.scene.limits import resolution_of
from ...bakes import store
from ...model import members
from ...playback import player
from .. import running
from ..properties import preset_of
from .gas import CanvasView, VolumeView, glow_of
from .liquid import WATER, LiquidView

View = LiquidView | VolumeView | CanvasView


@dataclass(frozen=True)
class Source:
    key: Hashable
    """Its view holds for as long as this does."""
    make: Callable[[], View | None]
    """May raise an InputError."""


def in_sight(context: bpy.types.Context) -> list[Source]:
    sources, found = [], running.place()
    if found and found[0] == context.scene and running.current and (fluid := running.current.fluid):
        table = running.current.watcher.scene["domain"]
        sources.append(Source(fluid, lambda: _live(fluid, table, found[2])))
    for domain in filter(None, map(player.owner_of, player.all_trees())):
        options = domain.spindrift.domain
        is_shown = options.live.show_baked and members.fluid(domain) == "liquid" and not running.of(domain)
        if is_shown and context.view_layer.objects.get(domain.name) == domain and (bake := store.current(domain)):
            sources.append(_baked_source(bake, context.scene.frame_current, domain))
    return sources


def _length(table: dict[str, Any]) -> float:
    return float(np.subtract(table["max"], table["min"]).max())


def _tint(domain: bpy.types.Object) -> tuple[float, ...]:
    """The material's colour in Solid view."""
    material = domain.spindrift.domain.liquid_material
    return tuple(material.diffuse_color[:3]) if material else WATER


def _live(fluid: Message, table: dict[str, Any], domain: bpy.types.Object) -> View:
    options = domain.spindrift.domain
    if fluid.values["kind"] == "canvas":
        return CanvasView(fluid, LOOKS[options.live.look].paper)
    if fluid.values["kind"] == "volume":
        return VolumeView(fluid, glow_of(preset_of(domain)), options.gas_width or _length(table) / 6)
    return LiquidView(fluid.arrays, _tint(domain), fluid.values["cell_size"], _length(table))


def _baked_source(bake: Path, frame: int, domain: bpy.types.Object) -> Source:
    path = BakeFolder(bake).frame_file("particles", frame)

    def make() -> View | None:
        record = store.read_record(bake)
        if not (record and path.exists()):
            if record and frame in record.frames:
                raise InputError(f"{members.label(domain)} has no particles to draw. Tick Save Particles, and bake")
            return None
        table, points = record.settings["domain"], read_ply(path)
        channels = [points.attributes[name] for name in ("color_r", "color_g", "color_b") if name in points.attributes]
        arrays = {"positions": points.positions} | ({"colors": np.column_stack(channels)} if channels else {})
        return LiquidView(arrays, _tint(domain), _length(table) / resolution_of(table), _length(table))

    return Source((path, path.exists()), make)
