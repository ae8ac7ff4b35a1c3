"""Which grids a gas bake holds, and whether a fluid has colours."""

from .keys import ever, values_of
from .settings import Scene


def is_coloured(scene: Scene) -> bool:
    colours = [color for emitter in scene.emitter for color in values_of(emitter, "color")]
    if scene.domain.solver == "gas":
        colours += [stroke.color for stroke in scene.stroke]
    return any(min(color) < 1 for color in colours) or any(emitter.color_attribute for emitter in scene.emitter)


def channels(scene: Scene) -> list[str]:
    burns = any(ever(emitter, "fuel") or emitter.fuel_attribute for emitter in scene.emitter)
    wanted = {
        "density": True,
        "temperature": burns or scene.output.temperature,
        "flame": burns,
        "scatter": burns and scene.output.scatter > 0,
        "color": is_coloured(scene),
        "velocity": scene.output.velocity,
    }
    return [name for name, present in wanted.items() if present]
