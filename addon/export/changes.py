"""Changing the artist's file for the length of an export."""

from contextlib import ExitStack
from typing import Any, NamedTuple

import bpy


class Change(NamedTuple):
    owner: Any
    name: str
    value: Any


def _assign(owner: Any, name: str, value: Any) -> None:
    setattr(owner, name, value)
    if isinstance(owner, bpy.types.Node):
        # Blender 5 does not see that muting a node without inputs changes the tree's result.
        owner.id_data.update_tag()


class Changes(ExitStack):
    """Leaving it undoes them, the latest first."""

    def set(self, owner: Any, name: str, value: Any) -> None:
        if getattr(owner, name) != value:
            self.apply([Change(owner, name, value)])

    def apply(self, changes: list[Change]) -> None:
        """Each is undone even if it changes nothing now, since animation may write to the property later."""
        for owner, name, value in changes:
            self.callback(_assign, owner, name, getattr(owner, name))
            _assign(owner, name, value)

    def new_collection(self) -> bpy.types.Collection:
        collection = bpy.data.collections.new("Spindrift Export")
        self.callback(bpy.data.collections.remove, collection)
        return collection

    def new_empty(self, name: str) -> bpy.types.Object:
        empty = bpy.data.objects.new(name, None)
        self.callback(bpy.data.objects.remove, empty)
        return empty
