"""Which bake a domain plays, and what of it.

All domains share the groups of `readers`. Each has a small tree of its own around one, and that tree says which bake
the domain shows. Gas is played by file sequences, which follow the tree.
"""

import re
from functools import lru_cache
from pathlib import Path, PureWindowsPath
from typing import Any

import bpy

from ...solver.cache.folder import BakeFolder
from ..common import compat
from ..common.nodes import Builder
from . import anchors, readers, sequences

_KIND = "spindrift_kind"
_DOMAIN = "spindrift_domain"
LAST_SEEN = "spindrift_last_seen"
_NODE = "Spindrift Bake"
# What a socket holds. Later frames without points only put a warning on the modifier.
_MOST_MARKS = 1023


def new_tree(domain: bpy.types.Object) -> bpy.types.NodeTree:
    tree = readers.new_group(f"{domain.name} Playback").tree
    tree.is_modifier = True
    tree[_DOMAIN], tree[LAST_SEEN] = domain, ""
    set_kind(tree, "surface")
    return tree


def kind_of(tree: bpy.types.NodeTree) -> str:
    """Which files of its bake the tree plays: "surface", "volume" or "image"."""
    return tree.get(_KIND, "surface")


def set_kind(tree: bpy.types.NodeTree, kind: str) -> None:
    """A tree that changes its kind, or whose reader is of another version, shows no bake."""
    group = readers.gate() if kind == "image" else readers.liquid()
    if _NODE in tree.nodes and kind_of(tree) == kind and tree.nodes[_NODE].node_tree == group:
        return
    tree[_KIND], nodes = kind, Builder(tree)
    tree.nodes.clear()
    if "Geometry" not in (item.name for item in tree.interface.items_tree if item.in_out == "INPUT"):
        tree.interface.new_socket("Geometry", socket_type="NodeSocketGeometry")
    if "Part" not in tree.interface.items_tree:
        tree.interface.new_socket("Part", socket_type="NodeSocketInt").hide_in_modifier = True
    given = "Geometry" if kind == "image" else "Part"
    inputs = {given: nodes.add("NodeGroupInput").outputs[given]}
    reader = nodes.add("GeometryNodeGroup", inputs, node_tree=group, name=_NODE, width=400)
    nodes.add("NodeGroupOutput", reader.outputs[0])
    nodes.arrange()


def is_playback(tree: Any) -> bool:
    return tree is not None and LAST_SEEN in tree and _NODE in tree.nodes


def all_trees() -> list[bpy.types.NodeTree]:
    """Those of this file, without linked ones."""
    return [tree for tree in bpy.data.node_groups if not tree.library and is_playback(tree)]


def owner_of(tree: Any) -> bpy.types.Object | None:
    return tree.get(_DOMAIN) if is_playback(tree) else None


def stored_path(tree: bpy.types.NodeTree) -> str:
    return anchors.in_nodes(tree) if anchors.exist(tree) else tree.nodes[_NODE].inputs["Folder"].default_value


def _resolved(tree: bpy.types.NodeTree, path: str) -> Path:
    return Path(bpy.path.native_pathsep(bpy.path.abspath(path, library=tree.library))).resolve()


def folder_of(tree: bpy.types.NodeTree | None) -> Path | None:
    return _resolved(tree, stored_path(tree)) if tree and stored_path(tree) else None


def places(tree: bpy.types.NodeTree) -> list[Path]:
    """Where the tree's bake may be by now, the likeliest first. The last is where it was when its path was set.

    Find Missing Files takes any file of the right name, so a folder of another name only tells where to look.
    """
    if not (folder := folder_of(tree)):
        return []
    last_seen = tree[LAST_SEEN] or str(folder)
    paths = [anchors.in_image(tree) if anchors.exist(tree) else "", stored_path(tree), *sequences.folders(tree)]
    # The file may have been saved on either kind of system.
    name = PureWindowsPath(last_seen).name
    return [*(_resolved(tree, path).parent / name for path in paths if path), Path(last_seen)]


def is_repointed(tree: bpy.types.NodeTree) -> bool:
    """Whether something has changed the tree's paths since they were set."""
    return bool(found := places(tree)) and {*found, folder_of(tree)} != {found[-1]}


def set_folder(tree: bpy.types.NodeTree, folder: Path | None, relative_to: str = "") -> None:
    """Store a folder's path: relative to a .blend, if one is given and it is on the same drive."""
    tree[LAST_SEEN] = str(folder or "")
    anchors.point_nodes(tree, tree.nodes[_NODE].inputs["Folder"], folder, _spelled(folder, relative_to))
    # Saving elsewhere always rewrites the paths of sequences, which must therefore start from the open file.
    _lead(tree, _spelled(folder, relative_to and (bpy.data.filepath or relative_to)))


def keep_folder(tree: bpy.types.NodeTree) -> None:
    """Leave the path as it is spelled, and make the tree's anchors and sequences agree with it."""
    anchors.point_nodes(tree, tree.nodes[_NODE].inputs["Folder"], None, spelled := stored_path(tree))
    _lead(tree, spelled)


def _spelled(folder: Path | None, relative_to: str) -> str:
    if folder and relative_to and compat.RELATIVE_PATHS:
        base = Path(relative_to).parent.resolve()
        # Blender takes ".." by the letter, which is wrong from a folder that is reached through a link.
        if folder.is_relative_to(base) or (base == Path(relative_to).parent and folder.drive == base.drive):
            return bpy.path.relpath(str(folder), start=str(base)).replace("\\", "/")
    return str(folder or "")


def set_frames(tree: bpy.types.NodeTree, frames: list[int]) -> None:
    """Say which frames exist. The others show nothing."""
    promise_frames(tree, *((frames[0], frames[-1]) if frames else (1, 0)))
    if kind_of(tree) != "image" and (folder := folder_of(tree)):
        for part in readers.PARTS[1:] if kind_of(tree) == "surface" else ["tracers"]:
            marks = "".join(
                "+" if _has_points(BakeFolder(folder), part, frame) else "0" for frame in frames[:_MOST_MARKS]
            )
            _set(tree, f"{part.title()} Frames", marks.rstrip("+"))


def promise_frames(tree: bpy.types.NodeTree, first: int, last: int) -> None:
    """Play these frames, whose files may be yet to come."""
    _set(tree, "First Frame", first)
    _set(tree, "Last Frame", last)
    lead(tree)


def _has_points(folder: BakeFolder, part: str, frame: int) -> bool:
    try:
        return _count_points(folder.frame_file(part, frame)) > 0
    except OSError:
        return False


@lru_cache(maxsize=20_000)
def _count_points(path: Path) -> int:
    """A bake's files never change once they exist."""
    with path.open("rb") as file:
        count = re.search(rb"element vertex (\d+)", file.read(100))
    return int(count[1]) if count else 0


def set_part(modifier: bpy.types.NodesModifier, part: str) -> None:
    """Make a modifier that holds a liquid's tree show one of `readers.PARTS`."""
    socket = modifier.node_group.interface.items_tree["Part"]
    compat.set_modifier_input(modifier, socket.identifier, readers.PARTS.index(part))


def set_looks(tree: bpy.types.NodeTree, *, surface: bool, light: bool, sea: bool, radius: float) -> None:
    """Whether a liquid's surface shows, whether the viewport takes the light mesh, whether a sea goes on from it, and
    the particles' radius in m."""
    if sea:
        readers.add_sea(tree.nodes[_NODE].node_tree)
    for name, value in {"Surface": surface, "Light Mesh": light, "Sea": sea, "Radius": radius}.items():
        _set(tree, name, value)


def follow_linked() -> None:
    """A linked volume may need another path here too. Linked data is never saved."""
    for tree in bpy.data.node_groups:
        if tree.library and is_playback(tree) and sequences.volumes(tree):
            _lead(tree, str(folder_of(tree) or ""))


def lead_all() -> None:
    for tree in all_trees():
        lead(tree)


def lead(tree: bpy.types.NodeTree) -> None:
    """Make the tree's sequences follow it."""
    _lead(tree, stored_path(tree))


def _lead(tree: bpy.types.NodeTree, folder: str) -> None:
    first, last = (tree.nodes[_NODE].inputs[name].default_value for name in ("First Frame", "Last Frame"))
    sequences.follow(tree, kind_of(tree), folder, folder_of(tree), range(first, last + 1), frame_length(tree))
    if anchors.exist(tree) and not tree.library:
        anchors.point_images(tree, folder)


def set_unit_scale(tree: bpy.types.NodeTree, metres_per_unit: float) -> None:
    _set(tree, "Scale", 1 / metres_per_unit)


def unit_scale(tree: bpy.types.NodeTree) -> float:
    """The scene's units in a metre."""
    return tree.nodes[_NODE].inputs["Scale"].default_value


def set_frame_length(tree: bpy.types.NodeTree, length: float) -> None:
    """Say how many frames of animation each of the bake's frames lasts, under Time Remapping."""
    _set(tree, "Frame Length", length)


def frame_length(tree: bpy.types.NodeTree) -> float:
    socket = tree.nodes[_NODE].inputs.get("Frame Length")
    return socket.default_value if socket else 1.0


def _set(tree: bpy.types.NodeTree, name: str, value: Any) -> None:
    if socket := tree.nodes[_NODE].inputs.get(name):
        sequences.update(socket, default_value=value)
