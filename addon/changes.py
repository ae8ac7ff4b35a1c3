"""Changing the artist's file for the length of an export."""

from contextlib import ExitStack
from typing import Any, NamedTuple

import bpy


class Change(NamedTuple):
    owner: Any
    name: str
    value: Any


class Changes(ExitStack):
    """Leaving it undoes them, the latest first."""

    def set(self, owner: Any, name: str, value: Any) -> None:
        if getattr(owner, name) != value:
            self.callback(setattr, owner, name, getattr(owner, name))
            setattr(owner, name, value)

    def apply(self, changes: list[Change]) -> None:
        """Each is undone even if it changes nothing now, since animation may write to the property later."""
        for owner, name, value in changes:
            self.callback(setattr, owner, name, getattr(owner, name))
            setattr(owner, name, value)

    def new_collection(self) -> bpy.types.Collection:
        collection = bpy.data.collections.new("Spindrift Export")
        self.callback(bpy.data.collections.remove, collection)
        return collection

    def new_empty(self, name: str) -> bpy.types.Object:
        empty = bpy.data.objects.new(name, None)
        self.callback(bpy.data.objects.remove, empty)
        return empty
