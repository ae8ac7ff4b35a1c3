"""Settings that are given, and that the rest of the scene leaves with nothing to do."""

from collections.abc import Iterator

import numpy as np

from .keys import ever, values_of
from .load import label
from .motion import euler_matrix
from .object_settings import OF_BURSTS, Emitter
from .settings import Scene
from .walls import resolve_walls


def idle_settings(scene: Scene) -> list[str]:
    """As warnings. An exported job has all settings, and its panels have left out those that do nothing."""
    is_exported = any(emitter.recording is not None for emitter in scene.emitter)
    if scene.domain.solver != "gas":
        return [] if is_exported else list(_meant_for_liquid(scene))
    return [*_blocked_winds(scene), *(() if is_exported else _unused(scene))]


def _meant_for_liquid(scene: Scene) -> Iterator[str]:
    for number, emitter in enumerate(scene.emitter):
        for key in ("density", "temperature"):
            if (value := getattr(emitter, key)) != getattr(Emitter, key):
                cure = f"For liquid, write liquid = {{ {key} = {value:g} }}"
                yield f"{label('emitter', number, emitter)}: {key} is for gas. {cure}"


def _blocked_winds(scene: Scene) -> Iterator[str]:
    kinds = resolve_walls(scene.domain)
    speeds = np.abs(values_of(scene.gas, "wind") @ euler_matrix(scene.domain.rotation)).max(axis=0)
    for axis, speed in zip("xyz", speeds, strict=True):
        if speed > 0.5 * speeds.max() and not {kinds[f"{axis}_min"], kinds[f"{axis}_max"]} & {"open", "wrap"}:
            yield f"The wind cannot blow along the domain's {axis.upper()} axis, where both walls are closed"


def _unused(scene: Scene) -> Iterator[str]:
    for number, emitter in enumerate(scene.emitter):
        name = label("emitter", number, emitter)
        if emitter.mode != "burst" and (
            keys := [key for key in OF_BURSTS if getattr(emitter, key) != getattr(Emitter, key)]
        ):
            yield f"{name}: {keys[0]} does nothing without mode = 'burst'"
        if emitter.liquid:
            yield f"{name}: liquid does nothing in gas"
        if emitter.burn_time and (emitter.mode != "inflow" or emitter.points or not ever(emitter, "fuel")):
            yield f"{name}: burn_time does nothing without mode = 'inflow', fuel and a shape with faces"
