"""Volumes and images that play a gas bake, as Blender's own file sequences.

Each names the playback tree that it follows, and so does a copy of it.
"""

import math
import re
from pathlib import Path
from typing import Any

import bpy

from ...solver.cache.folder import BakeFolder
from ..common import compat
from . import ascii_paths

_TREE = "spindrift_playback"
_REMAPPED = "spindrift_remapped"
_VOLUME_CODE = int.from_bytes(b"VO", "little")

is_saving = False
"""A saved file gets each volume's own path, which holds on any machine, and not one that stands in for it here."""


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


def volumes(tree: bpy.types.NodeTree) -> list[bpy.types.Volume]:
    return [volume for volume in bpy.data.volumes if tree_of(volume) == tree]


def _textures_of(tree: bpy.types.NodeTree) -> list[Any]:
    return [node for material in bpy.data.materials for node in textures(material) if tree_of(node.image) == tree]


def folders(tree: bpy.types.NodeTree) -> list[str]:
    """Those that a tree's sequences play. Find Missing Files or a packer may have changed them."""
    blocks = (*volumes(tree), *(node.image for node in _textures_of(tree)))
    return [re.sub(r"[/\\][^/\\]*$", "", block.filepath) for block in blocks if block.filepath]


def unpack(tree: bpy.types.NodeTree) -> None:
    """Drop the one frame that Pack Resources has taken. Blender never plays it, and packers skip such a volume."""
    # Unpacking would turn Automatically Pack Resources off, and would write a file that is missing.
    for volume in volumes(tree) if not bpy.data.use_autopack else ():
        if volume.packed_file and Path(bpy.path.abspath(volume.filepath)).is_file():
            bpy.ops.file.unpack_item(method="USE_ORIGINAL", id_name=volume.name, id_type=_VOLUME_CODE)


def _readable(folder: str, bake: Path | None) -> str:
    """The path by which this Blender can open the folder's volumes."""
    if is_saving or not bake or (bpy.path.abspath(folder) + str(bake)).isascii() or not compat.volumes_need_ascii():
        return folder
    return str((bake.is_dir() and ascii_paths.to(bake)) or folder)


def follow(
    tree: bpy.types.NodeTree, kind: str, folder: str, bake: Path | None, frames: range, frame_length: float
) -> None:
    """Make a tree's sequences play these frames of a folder, if they are of the bake's kind, or else nothing.

    `folder` is how the file spells the path of `bake`.
    """
    # A liquid's volume is its mist.
    kind = (
        "volume"
        if kind == "surface" and bake and volumes(tree) and BakeFolder(bake).frame_file("volume", frames.start).exists()
        else kind
    )
    folder = _readable(folder, bake) if kind == "volume" else folder

    def path(own_kind: Any) -> str:
        # Blender takes the number of digits from this name, and would keep a minus sign for all frames.
        name = BakeFolder(Path()).frame_file(own_kind, max(frames.start, 0)).name
        return f"{folder}/{name}" if folder and frames and kind == own_kind else ""

    timing = {"frame_start": frames.start, "frame_offset": frames.start - 1, "frame_duration": len(frames)}
    for volume in volumes(tree):
        if frame_length == 1 and volume.pop(_REMAPPED, False):
            volume.driver_remove("frame_offset")
        update(
            volume,
            filepath=path("volume"),
            **(timing if frame_length == 1 else _remapped(volume, frames, frame_length)),
        )
    for node in _textures_of(tree):
        update(node.image, filepath=path("image"))
        update(node.image_user, use_auto_refresh=True, **timing)


def _remapped(volume: bpy.types.Volume, frames: range, frame_length: float) -> dict[str, int]:
    """A volume counts whole frames of remapped time. A driver, which needs no Python, shifts it onto the scene's."""
    start, end = (
        math.floor(frame * frame_length + nudge) for frame, nudge in ((frames.start, -1e-3), (frames.stop - 1, 1e-3))
    )
    file = f"clamp(round(frame / {frame_length!r}), {frames.start}, {frames.stop - 1})"
    update(volume.driver_add("frame_offset").driver, expression=f"{file} - int(frame) + {start - 1}")
    volume[_REMAPPED] = True
    return {"frame_start": start, "frame_duration": end - start + 1}


def update(owner: Any, **values: Any) -> None:
    """Setting a value that is already there would load the files again."""
    for name, value in values.items():
        if getattr(owner, name) != value:
            setattr(owner, name, value)
