"""Volumes and images that play a gas bake, as Blender's own file sequences.

Each names the playback tree that it follows, and so does a copy of it.
"""

from pathlib import Path
from typing import Any

import bpy

from ..solver.cache.folder import BakeFolder

_TREE = "spindrift_playback"


def new_volume(name: str, tree: bpy.types.NodeTree) -> bpy.types.Volume:
    volume = bpy.data.volumes.new(name)
    volume.is_sequence, volume.velocity_unit = True, "SECOND"
    return attached(volume, tree)


def new_image(name: str, tree: bpy.types.NodeTree) -> bpy.types.Image:
    image = bpy.data.images.new(name, 1, 1, alpha=True)
    image.source = "SEQUENCE"
    return attached(image, tree)


def attached(block: Any, tree: bpy.types.NodeTree) -> Any:
    block[_TREE] = tree
    return block


def tree_of(block: Any) -> bpy.types.NodeTree | None:
    return block.get(_TREE) if block else None


def textures(material: bpy.types.Material | None) -> list[Any]:
    """The nodes of a material that show a bake."""
    nodes: Any = material.node_tree.nodes if material and material.node_tree else ()
    return [node for node in nodes if node.type == "TEX_IMAGE" and tree_of(node.image)]


def follow(tree: bpy.types.NodeTree, kind: str, folder: str, frames: range) -> None:
    """Make a tree's sequences play these frames of a folder, if they are of the bake's kind, or else nothing."""

    def path(own_kind: Any) -> str:
        # Blender takes the number of digits from this name, and would keep a minus sign for all frames.
        name = BakeFolder(Path()).frame_file(own_kind, max(frames.start, 0)).name
        return f"{folder}/{name}" if folder and frames and kind == own_kind else ""

    timing = {"frame_start": frames.start, "frame_offset": frames.start - 1, "frame_duration": len(frames)}
    for volume in bpy.data.volumes:
        if tree_of(volume) == tree:
            _update(volume, filepath=path("volume"), **timing)
    for node in (node for material in bpy.data.materials for node in textures(material)):
        if tree_of(node.image) == tree:
            _update(node.image, filepath=path("image"))
            _update(node.image_user, use_auto_refresh=True, **timing)


def _update(owner: Any, **values: Any) -> None:
    """Setting a value that is already there would load the files again."""
    for name, value in values.items():
        if getattr(owner, name) != value:
            setattr(owner, name, value)
