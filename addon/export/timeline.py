"""Stepping through the artist's scene as a render shows it, and leaving it as it was."""

import math
from collections.abc import Iterator
from typing import Any

import bpy

from ..model import members
from ..playback import floating, result, wet_maps
from . import render_settings, simulations
from .changes import Change, Changes
from .shapes import may_instance

_TRANSFORM = ("location", "rotation_euler", "rotation_quaternion", "rotation_axis_angle", "scale")


class Timeline:
    """Goes to frames, and knows which objects Blender evaluated again for the latest one.

    Blender evaluates whatever depends on time at every change of frame, whether or not its value changes. So what
    one step leaves alone is static, however it is rigged.
    """

    def __init__(self, scene: bpy.types.Scene, view_layer: bpy.types.ViewLayer) -> None:
        self.scene, self.depsgraph = scene, view_layer.depsgraph
        self.updated: set[int] = set()
        self.reshaped: set[int] = set()
        self._view_layer = view_layer
        self._restless: set[int] = set()
        self._now = scene.frame_current, scene.frame_subframe
        self._pose = _pose_of(scene)
        present = render_settings.dependencies(members.everything(view_layer))
        self._simulations = simulations.Simulations(
            view_layer, {obj for obj in present if isinstance(obj, bpy.types.Object)}
        )
        self._has_changed = False

    def go_to(self, frame: float) -> None:
        """Any moment of the frames that were borrowed, in any order."""
        self.updated, self.reshaped = set(self._restless), set(self._restless)
        bpy.app.handlers.frame_change_post.append(self._note_updates)
        try:
            self.scene.frame_set(math.floor(frame), subframe=frame % 1)
        finally:
            bpy.app.handlers.frame_change_post.remove(self._note_updates)

    def _note_updates(self, _scene: bpy.types.Scene, depsgraph: bpy.types.Depsgraph) -> None:
        for update in depsgraph.updates:
            self.updated.add(update.id.original.session_uid)
            if update.is_updated_geometry:
                self.reshaped.add(update.id.original.session_uid)

    def is_scripted(self) -> bool:
        """Whether Python runs on each frame, and so could move anything at any time."""
        return bool(bpy.app.handlers.frame_change_pre or bpy.app.handlers.frame_change_post)

    def borrow(self, changes: Changes, objects: list[bpy.types.Object], frames: range) -> Iterator[None]:
        """Have these objects evaluated as in a render, hidden or not, on these frames. No old bake plays.

        A render shows the simulations that the viewport has cached. So they are played before anything else changes.
        """
        scene, shown = self.scene, {*objects, *map(members.source_of, objects)}
        blocks = render_settings.dependencies(obj for obj in objects if obj.spindrift.role != "DOMAIN")
        involved = {block for block in blocks if isinstance(block, bpy.types.Object)}
        found, planned = self._simulations, render_settings.as_rendered(scene, blocks, shown)
        self._has_changed = bool(planned)
        asleep = {obj for obj in involved if self._simulates_only_in_renders(obj, obj in shown)}
        if any(change.value == "hide_viewport" for change in planned):
            # Blender reports no update of an instancer when one of its objects is keyed to appear.
            self._restless = {obj.session_uid for obj in objects if may_instance(obj)}

        self._stop_playback(changes, shown)
        changes.apply([change for change in planned if _starts_simulating(change, asleep)])
        self._reveal(changes, asleep & shown)
        for zone in found.zones:
            changes.set(zone.id_data, "use_simulation_cache", True)
        if found.zones or self.is_scripted() or any(obj.rigid_body or simulations.simulating(obj) for obj in involved):
            found.drop_inexact()
            yield from self._play(found.frames_to(frames[-1]))

        is_locked = found.lock_caches(changes)
        if planned and found.zones:
            # A change makes a zone simulate its latest frame anew, if the scene is there.
            self.go_to(frames.start)
            is_locked &= found.hold_zones(changes, frames.start)
        changes.apply([change for change in planned if not _starts_simulating(change, asleep)])
        self._reveal(changes, shown - asleep)
        if not is_locked:
            yield from self._play(found.frames_to(frames[-1]))

    def refill(self, frames: range) -> Iterator[None]:
        """Once the changes are undone, give the artist's caches back what those have cost them."""
        return self._simulations.refill(frames[-1], self._has_changed)

    def go_back(self) -> None:
        """To the artist's frame, and to the pose that was not keyed yet, which a change of frame drops."""
        self.scene.frame_set(self._now[0], subframe=self._now[1])
        for owner, name, value in self._pose:
            if getattr(owner, name)[:] != value:
                setattr(owner, name, value)
        self._simulations.drop_inexact()

    def _play(self, frames: range) -> Iterator[None]:
        for frame in frames:
            self.go_to(frame)
            yield

    def _simulates_only_in_renders(self, obj: bpy.types.Object, is_shown: bool) -> bool:
        modifiers = [modifier for modifier in simulations.simulating(obj) if modifier.show_render]
        is_hidden = not obj.visible_get(view_layer=self._view_layer) if is_shown else obj.hide_viewport
        return any(is_hidden or not modifier.show_viewport for modifier in modifiers)

    def _stop_playback(self, changes: Changes, shown: set[bpy.types.Object]) -> None:
        for obj in self.scene.objects:
            if obj not in shown and (modifier := result.playback_modifier(obj)):
                changes.set(modifier, "show_viewport", False)
            elif obj not in shown and result.tree_of(obj):
                changes.set(obj, "hide_viewport", True)
            for constraint in filter(floating.is_ours, obj.constraints):
                changes.set(constraint, "enabled", False)
            for modifier in filter(wet_maps.is_ours, obj.modifiers):
                changes.set(modifier, "show_viewport", False)

    def _reveal(self, changes: Changes, objects: set[bpy.types.Object]) -> None:
        view_layer = self._view_layer
        changes.apply([change for obj in objects for change in render_settings.fixed(obj, "hide_viewport", False)])
        view_layer.update()
        if hidden := [obj for obj in objects if not obj.visible_get(view_layer=view_layer)]:
            # An object is evaluated if any of its collections is visible, so the artist's can stay hidden.
            stage = changes.new_collection()
            self.scene.collection.children.link(stage)
            for obj in hidden:
                stage.objects.link(obj)
            view_layer.update()
            for obj in hidden:
                if obj.hide_get(view_layer=view_layer):
                    changes.callback(obj.hide_set, True, view_layer=view_layer)
                    obj.hide_set(False, view_layer=view_layer)
            view_layer.update()


def _pose_of(scene: bpy.types.Scene) -> list[Change]:
    """The transforms of the animated objects and of their bones."""
    animated = [obj for obj in scene.objects if obj.animation_data]
    owners = [*animated, *(bone for obj in animated if obj.pose for bone in obj.pose.bones)]
    return [Change(owner, name, getattr(owner, name)[:]) for owner in owners for name in _TRANSFORM]


def _starts_simulating(change: Change, asleep: set[Any]) -> bool:
    """Whether a change lets something be simulated that the viewport leaves out."""
    return change.name == "display_percentage" or change.owner.id_data in asleep
