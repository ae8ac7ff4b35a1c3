"""Which grids a gas bake holds."""

from typing import Any

from .settings import Emitter, Scene


def _values(emitter: Emitter, name: str) -> list[Any]:
    return [getattr(key, name) for key in emitter.keys if getattr(key, name) is not None] or [getattr(emitter, name)]


def channels(scene: Scene) -> list[str]:
    burns = any(any(_values(emitter, "fuel")) for emitter in scene.emitter)
    coloured = any(min(color) < 1 for emitter in scene.emitter for color in _values(emitter, "color"))
    wanted = {
        "density": True,
        "temperature": burns or scene.output.temperature,
        "flame": burns,
        "color": coloured,
        "velocity": scene.output.velocity,
    }
    return [name for name, present in wanted.items() if present]
