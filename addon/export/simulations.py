"""Blender's own simulations, which an export reads and must not disturb.

One that has no cached state for a moment steps to it from wherever it was, and caches that. Only whole frames in order
give what playback gives. So an export plays them first, and then locks their caches, as Current Cache to Bake does.
From a locked cache any moment can be read, and no change to the scene empties it.
"""

import math
import re
from collections.abc import Iterator
from typing import Any

import bpy

from ..model import members
from .changes import Changes


def _caches_of(modifier: Any) -> list[bpy.types.PointCache]:
    if modifier.type in ("CLOTH", "SOFT_BODY"):
        return [modifier.point_cache]
    if modifier.type == "PARTICLE_SYSTEM":
        system = modifier.particle_system
        return [system.point_cache] if system.settings.type == "EMITTER" or system.use_hair_dynamics else []
    if modifier.type == "DYNAMIC_PAINT" and modifier.canvas_settings:
        return [surface.point_cache for surface in modifier.canvas_settings.canvas_surfaces]
    return []


def _zones_of(modifier: Any) -> list[Any]:
    """The bake settings of each simulation zone."""
    bakes = modifier.bakes if modifier.type == "NODES" else ()
    return [bake for bake in bakes if bake.node and bake.node.bl_idname == "GeometryNodeSimulationOutput"]


def simulating(obj: bpy.types.Object) -> list[Any]:
    """An object's modifiers that simulate."""
    return [modifier for modifier in obj.modifiers if _caches_of(modifier) or _zones_of(modifier)]


def settled_modifiers(obj: bpy.types.Object) -> int:
    """How many modifiers come before a cache that holds each vertex, and which fits only the mesh that they gave it."""
    meshed = [
        number
        for number, modifier in enumerate(obj.modifiers)
        if _caches_of(modifier)
        and modifier.type != "PARTICLE_SYSTEM"
        and modifier.show_viewport
        and modifier.show_render
    ]
    return max(meshed, default=0)


def _cached_frames(cache: bpy.types.PointCache) -> int:
    """Blender tells this only in words."""
    count = re.search(r"\d[\d,]*", cache.info)
    return int(count[0].replace(",", "")) if count else 0


def _all_caches(obj: bpy.types.Object) -> list[bpy.types.PointCache]:
    return [cache for modifier in obj.modifiers for cache in _caches_of(modifier)]


def _run(operator: Any, cache: bpy.types.PointCache, view_layer: bpy.types.ViewLayer) -> bool:
    owner = cache.id_data
    if isinstance(owner, bpy.types.Object) and (owner.library or owner.override_library):
        # The operators turn away linked objects, but not their evaluated copies, which have the same caches.
        view_layer.update()
        cache = _all_caches(owner.evaluated_get(view_layer.depsgraph))[_all_caches(owner).index(cache)]
    with bpy.context.temp_override(point_cache=cache):
        return bool(operator.poll() and operator())


def _zone_range(scene: bpy.types.Scene, zone: Any) -> tuple[int, int]:
    if zone.use_custom_simulation_frame_range:
        return zone.frame_start, zone.frame_end
    if scene.use_custom_simulation_range:
        return scene.simulation_frame_start, scene.simulation_frame_end
    if scene.use_preview_range:
        return scene.frame_preview_start, scene.frame_preview_end
    return scene.frame_start, scene.frame_end


class Simulations:
    """Those of some objects, and the rigid bodies. Caches count in remapped time, and frames are the scene's."""

    def __init__(self, view_layer: bpy.types.ViewLayer, objects: set[bpy.types.Object]) -> None:
        self._view_layer = view_layer
        self._scene = scene = view_layer.id_data
        self._frame_length = members.frame_length(scene)
        worlds = [world for item in members.with_sets(scene) if (world := item.rigidbody_world) and world.enabled]
        self._starts = {world.point_cache: world.point_cache.frame_start for world in worlds}
        self.zones: dict[Any, tuple[int, int]] = {}
        for modifier in (modifier for obj in objects for modifier in obj.modifiers):
            self.zones |= {zone: _zone_range(scene, zone) for zone in _zones_of(modifier)}
            for cache in _caches_of(modifier):
                # The cache of particles starts at frame 1, wherever the scene does.
                is_particles = modifier.type == "PARTICLE_SYSTEM"
                self._starts[cache] = scene.frame_start * self._frame_length if is_particles else cache.frame_start
        self._filled = {cache: _cached_frames(cache) for cache in self._starts if not cache.is_baked}

    def frames_to(self, last: int) -> range:
        """The frames to play, for every simulation that is not baked to get as far as this one."""
        starts = [*(start for start, _ in self.zones.values()), *(self._starts[cache] for cache in self._filled)]
        return range(math.floor(min(starts) / self._frame_length + 1e-6), last + 1) if starts else range(0)

    def drop_inexact(self) -> None:
        """A jump ahead is simulated as one step, and playback would blend towards it. Have such caches start anew."""
        for cache in self._filled:
            if cache.is_frame_skip:
                cache.frame_step = cache.frame_step

    def lock_caches(self, changes: Changes) -> bool:
        """Returns whether all are locked."""
        is_locked = True
        for cache in self._filled:
            if _run(bpy.ops.ptcache.bake_from_cache, cache, self._view_layer):
                changes.callback(_run, bpy.ops.ptcache.free_bake, cache, self._view_layer)
            else:
                is_locked = False
        return is_locked

    def hold_zones(self, changes: Changes, first: int) -> bool:
        """Make zones keep their caches from this frame on. Returns whether all will.

        A zone has no lock. After a change it drops its cache once the scene is at its start, so that is moved away.
        """
        held = {zone: span for zone, span in self.zones.items() if span[0] <= first * self._frame_length}
        for zone, (start, end) in held.items():
            changes.set(zone, "use_custom_simulation_frame_range", True)
            changes.set(zone, "frame_start", start - 1)
            changes.set(zone, "frame_end", end)
        return len(held) == len(self.zones)

    def refill(self, last: int, has_changed: bool) -> Iterator[None]:
        """Play again what the artist had in caches that an export up to this frame has put out of date."""
        self._view_layer.update()
        ends = [
            math.ceil((self._starts[cache] + count - 1) / self._frame_length)
            for cache, count in self._filled.items()
            if count > 1 and (cache.is_outdated or _cached_frames(cache) < count)
        ]
        # Nothing tells how much a zone had cached.
        ends += [last] if self.zones and has_changed else []
        for frame in self.frames_to(max(ends)) if ends else ():
            self._scene.frame_set(frame)
            yield
