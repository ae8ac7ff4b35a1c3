"""Filling in what a scene file leaves out, from the preset that it names."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError
from .keys import values_of
from .motion import euler_matrix
from .presets import Preset, find_preset
from .settings import Scene
from .thickness import thickness
from .track import Track

Content = dict[str, Any]

_MOMENTS = 48


def expanded(content: Content, check: Callable[[Content], Scene], folder: Path, arrays: dict[str, Any]) -> Content:
    """With no `preset` left. A scene with no emitter gets the preset's ball, and one with no box gets its room."""
    preset, domain = find_preset(str(content["preset"]), folder), {"solver": "gas", **content.get("domain", {})}
    if domain["solver"] != "gas":
        raise InputError(f"The preset {preset.label} is one of gas, and domain.solver is {domain['solver']!r}")
    # Enough of a scene to be checked, so that its emitters can be measured.
    bare: Content = {"frames": [1, preset.frames]} | {
        key: content[key] for key in content.keys() & {"frames", "preset_width"}
    }
    bare |= {"domain": {"min": [0, 0, 0], "max": [1, 1, 1], "solver": "gas"}}
    if not content.get("emitter"):
        bare["preset_width"] = check(bare).preset_width or preset.width
        ball = {"center": [0, 0, 0], "radius": bare["preset_width"] / 2}
        content = content | {"emitter": [{"sphere": ball, "scale": [1, 1, preset.height]}]}
    plain = check(bare | {"emitter": [{**emitter, "mode": "inflow"} for emitter in content["emitter"]]})
    tracks = [
        Track(f"Emitter {number + 1}", item, folder, arrays.get(item.mesh or ""))
        for number, item in enumerate(plain.emitter)
        if not item.points
    ]
    meshes = [(mesh.at(0.0), mesh.triangles) for mesh in (track.mesh(plain.frames[0]) for track in tracks)]
    if not (width := plain.preset_width or max((thickness(*mesh) for mesh in meshes), default=0.0)):
        raise InputError("A preset takes its size from an emitter with faces. For points, add preset_width")
    if meshes and "min" not in domain and "max" not in domain:
        own_gas = check(bare | {"gas": content.get("gas", {})}).gas
        domain = _room(preset, tracks, plain.frames, width, np.array(values_of(own_gas, "wind"))) | domain
    domain = {**preset.timing(width), "resolution": preset.resolution} | domain
    tables = {name: preset.values(name, width) | content.get(name, {}) for name in ("gas", "tracers", "output", "look")}
    emitters = [preset.values("emitter", width) | emitter for emitter in content["emitter"]]
    domain["walls"] = preset.values("walls", width) | domain.get("walls", {})
    filled = tables | {"domain": domain, "emitter": emitters, "preset": "", "preset_width": 0.0}
    return {"frames": [1, preset.frames]} | content | filled


def _room(preset: Preset, tracks: list[Track], frames: tuple[int, int], width: float, winds: np.ndarray) -> Content:
    """Round the emitters' whole way. What would rise so far goes as far down any wind of the scene's own."""
    moments = np.unique(np.linspace(*frames, _MOMENTS).astype(int)).tolist()
    seen = [(track, frame) for track in tracks for frame in moments[: 1 if track.still else None]]
    vertices = np.vstack([track.mesh(frame, held=True).at(0.0) for track, frame in seen])
    below, above = preset.margins(width, [euler_matrix(track.value("rotation", frame)) for track, frame in seen])
    downwind = above[2] * winds / np.maximum(np.linalg.norm(winds, axis=1, keepdims=True), 1e-9) * [1, 1, 0]
    below, above = np.maximum(below, -downwind.min(axis=0)), np.maximum(above, downwind.max(axis=0))
    return {"min": (vertices.min(axis=0) - below).tolist(), "max": (vertices.max(axis=0) + above).tolist()}
