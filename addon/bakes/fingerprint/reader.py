"""Turning Blender's structs into plain values that are the same on every frame and after reopening the file."""

import re
import zlib
from dataclasses import dataclass, field
from typing import Any

import bpy
import numpy as np

from ...common import animation
from ...playback import result
from .outside import Files
from .relevance import NAMED, relevant

Aspect = tuple[Any, str]
"""A data-block, and the name of what is wanted of it: "whole", or one of the parts in `blocks`."""

_LAST_STEP = re.compile(r'(.*?)(?:\.?(\w+)|\["((?:[^"\\]|\\.)*)"\])(?:\[\d+\])?')
_KEY = {"co": 2, "handle_left": 2, "handle_right": 2, "back": 1, "amplitude": 1, "period": 1}


@dataclass
class Animation:
    """The curves of one data-block, as plain values."""

    curves: dict[tuple[int, str], dict[int, list[int]]] = field(default_factory=dict)
    """By the address of a struct, its property and the index in that: places in `animation.curves`."""
    items: dict[int, int] = field(default_factory=dict)
    """The index of each animated item of an array, such as a vertex, by its address."""


@dataclass
class Context:
    """What all readers of one fingerprint share."""

    scene: bpy.types.Scene
    domain: bpy.types.Object
    files: Files
    words: set[str] = field(default_factory=set)
    """Every string that was read. An attribute or a vertex group matters if something names it."""
    animations: dict[Any, Animation] = field(default_factory=dict)


def last_step(block: Any, path: str) -> tuple[Any, str]:
    """The struct that a data path ends in, and its property, which may be a custom one. None if there is none."""
    try:
        if step := _LAST_STEP.fullmatch(path):
            owner = block.path_resolve(step[1]) if step[1] else block
            if isinstance(owner, bpy.types.bpy_struct):
                return owner, step[2] or bpy.utils.unescape_identifier(step[3])
            # As in `location.x`.
            return last_step(block, step[1])
    except ValueError:
        pass
    return None, ""


def checksum(items: Any, name: str, width: int = 1, dtype: Any = np.float32, leave_out: Any = ()) -> int:
    values = np.empty((len(items), width), dtype)
    items.foreach_get(name, values.ravel())
    values[list(leave_out)] = 0
    return zlib.crc32(values.ravel().data)


class Reader:
    """Gathers the description of one aspect, and the other aspects that this refers to."""

    def __init__(self, context: Context, library: Any = None) -> None:
        """Relative paths start from `library`, if the data-block is linked."""
        self.context, self._library = context, library
        self.content: list[Any] = []
        self.references: list[Aspect] = []
        self.is_ordered = True
        self._entered: set[tuple[int, Any]] = set()
        self._curves: dict[Any, list[Any]] = {}

    def add(self, *values: Any) -> None:
        self.content += values

    def refer(self, block: Any, aspect: str = "whole") -> bool:
        """The domain's own result is no input, although it may lie in a collection that is one."""
        if block is None or (isinstance(block, bpy.types.Object) and result.domain_of(block) == self.context.domain):
            return False
        self.references.append((block, aspect))
        return True

    def struct(self, struct: Any, *without: str) -> Any:
        """All that can matter in a struct and in those that it owns."""
        if struct is None or (key := (struct.as_pointer(), type(struct))) in self._entered:
            return None
        self._entered.add(key)
        return self.values(struct, *(name for name in relevant(struct) if name not in without))

    def values(self, struct: Any, *names: str) -> list[Any]:
        if not self._animation(struct.id_data).curves:
            return [self.plain(getattr(struct, name, None)) for name in names]
        return [self.keyed(struct, name, getattr(struct, name, None)) for name in names]

    def keyed(self, struct: Any, name: str, value: Any) -> Any:
        """The value of a property, with its curves in place of whatever they set."""
        block = struct.id_data
        if not (animated := self._animation(block).curves.get((struct.as_pointer(), name))):
            return self.plain(value)
        parts = self.plain(value)
        parts = parts if isinstance(parts, list) else [parts]
        return [self._describe_curves(block, animated[n]) if n in animated else part for n, part in enumerate(parts)]

    def plain(self, value: Any) -> Any:
        if value is None or isinstance(value, float):
            return value
        if isinstance(value, int):
            # Some switches come back from a saved file as numbers.
            return int(value)
        if isinstance(value, str):
            self.context.words.add(value)
            return self.context.files.named_by(value, self._library)
        if isinstance(value, bpy.types.ID):
            return self.refer(value)
        if isinstance(value, bpy.types.bpy_struct):
            return value.name if isinstance(value, NAMED) else self.struct(value)
        if isinstance(value, set):
            return sorted(value)
        if isinstance(value, bpy.types.bpy_prop_collection):
            return [self.refer(item) if isinstance(item, bpy.types.ID) else self.struct(item) for item in value]
        return [self.plain(part) for part in value] if hasattr(value, "__len__") else None

    def arrays(self, items: Any, **widths: int) -> list[Any]:
        """Numbers of many items, such as a curve's points. The few that are animated count by their curves."""
        animated = self._animation(items.id_data).items
        keyed = sorted(n for address, n in animated.items() if n < len(items) and items[n].as_pointer() == address)
        sums = [checksum(items, name, width, leave_out=keyed) for name, width in widths.items()]
        return [sums, [self.values(items[n], *widths) for n in keyed]]

    def _all_curves(self, block: Any) -> list[Any]:
        return [curve for curve in animation.curves(block) if not (curve.mute or (curve.group and curve.group.mute))]

    def _animation(self, block: Any) -> Animation:
        if (found := self.context.animations.get(block)) is None:
            found = self.context.animations[block] = Animation()
            for place, curve in enumerate(self._all_curves(block)):
                owner, name = last_step(block, curve.data_path)
                if owner is not None:
                    address = owner.as_pointer()
                    found.curves.setdefault((address, name), {}).setdefault(curve.array_index, []).append(place)
                    if item := re.search(r"\[(\d+)\]\.\w+$", curve.data_path):
                        found.items[address] = int(item[1])
        return found

    def _describe_curves(self, block: Any, places: list[int]) -> list[Any]:
        if block not in self._curves:
            self._curves[block] = self._all_curves(block)
            self.refer(block, "mixing")
        return [self.curve(curve) for place in places for curve in self._curves[block][place : place + 1]]

    def curve(self, curve: bpy.types.FCurve) -> list[Any]:
        keys, driver = curve.keyframe_points, curve.driver
        found = [curve.extrapolation, [self.struct(modifier) for modifier in curve.modifiers if not modifier.mute]]
        found += [checksum(keys, name, width) for name, width in _KEY.items()]
        found += [checksum(keys, name, dtype=np.int32) for name in ("interpolation", "easing")]
        found.append(checksum(curve.sampled_points, "co", 2))
        if driver and (key := (driver.as_pointer(), type(driver))) not in self._entered:
            self._entered.add(key)
            found += [driver.type, driver.expression, *map(self._variable, driver.variables)]
        return found

    def _variable(self, variable: bpy.types.DriverVariable) -> list[Any]:
        found: list[Any] = [variable.name, variable.type]
        for target in variable.targets:
            if variable.type in ("SINGLE_PROP", "CONTEXT_PROP"):
                block = target.id if variable.type == "SINGLE_PROP" else self.context.scene
                found += [target.data_path, block and self._driving_value(block, target.data_path)]
            else:
                how = target.bone_target, target.transform_type, target.transform_space, target.rotation_mode
                found += [how, self.refer(target.id, "place")]
        return found

    def _driving_value(self, block: Any, path: str) -> Any:
        owner, name = last_step(block, path)
        if owner is None or re.fullmatch(r"frame_(current.*|float|subframe)", name):
            return None
        if path.endswith('"]') or name not in owner.bl_rna.properties:
            return self.keyed(owner, name, owner.get(name) if path.count('["') else None)
        # What Blender computes differs from frame to frame, and counts by what it is computed from.
        is_computed = owner.bl_rna.properties[name].is_readonly or name.startswith(("matrix", "dimensions"))
        return self.refer(owner.id_data) if is_computed else self.values(owner, name)
