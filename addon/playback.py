"""The Geometry Nodes that play a bake. They use no Python, so a baked file renders without the add-on.

All domains share the reader groups. Each has a small tree of its own around one, and that tree says which bake the
domain shows. Gas is played by file sequences, which follow the tree.
"""

from pathlib import Path
from typing import Any

import bpy

from . import compat, sequences
from .nodes import Builder

_READER = "spindrift_surface_reader"
_GATE = "spindrift_frame_gate"
_READER_VERSION = 1
_KIND = "spindrift_kind"
_DOMAIN = "spindrift_domain"
_LAST_SEEN = "spindrift_last_seen"
_NODE = "Spindrift Bake"


def new_tree(domain: bpy.types.Object) -> bpy.types.NodeTree:
    tree = _new_group(f"{domain.name} Playback").tree
    tree.is_modifier = True
    tree[_DOMAIN], tree[_LAST_SEEN] = domain, ""
    set_kind(tree, "surface")
    return tree


def kind_of(tree: bpy.types.NodeTree) -> str:
    """Which files of its bake the tree plays: "surface", "volume" or "image"."""
    return tree.get(_KIND, "surface")


def set_kind(tree: bpy.types.NodeTree, kind: str) -> None:
    """A tree that changes its kind shows no bake."""
    if _NODE in tree.nodes and kind_of(tree) == kind:
        return
    tree[_KIND], nodes = kind, Builder(tree)
    tree.nodes.clear()
    if kind == "surface":
        reader = nodes.add("GeometryNodeGroup", node_tree=_reader(), name=_NODE, width=400)
    else:
        if not any(item.in_out == "INPUT" for item in tree.interface.items_tree):
            tree.interface.new_socket("Geometry", socket_type="NodeSocketGeometry")
        plane = {"Geometry": nodes.output("NodeGroupInput")}
        reader = nodes.add("GeometryNodeGroup", plane, node_tree=_gate(), name=_NODE, width=400)
    nodes.add("NodeGroupOutput", reader.outputs[0])
    nodes.arrange()


def is_playback(tree: Any) -> bool:
    return tree is not None and _LAST_SEEN in tree and _NODE in tree.nodes


def all_trees() -> list[bpy.types.NodeTree]:
    """Those of this file, without linked ones."""
    return [tree for tree in bpy.data.node_groups if not tree.library and is_playback(tree)]


def owner_of(tree: Any) -> bpy.types.Object | None:
    return tree.get(_DOMAIN) if is_playback(tree) else None


def stored_path(tree: bpy.types.NodeTree) -> str:
    return tree.nodes[_NODE].inputs["Folder"].default_value


def folder_of(tree: bpy.types.NodeTree | None) -> Path | None:
    if tree is None or not stored_path(tree):
        return None
    return Path(bpy.path.abspath(stored_path(tree), library=tree.library)).resolve()


def last_seen(tree: bpy.types.NodeTree) -> Path | None:
    """Where the bake was when its path was last set, for a .blend that has been moved without it."""
    return Path(tree[_LAST_SEEN]) if tree[_LAST_SEEN] else None


def set_folder(tree: bpy.types.NodeTree, folder: Path | None, relative_to: str = "") -> None:
    """Store a folder's path: relative to a .blend, if one is given and it is on the same drive."""
    tree[_LAST_SEEN] = str(folder or "")
    _set(tree, "Folder", _spelled(folder, relative_to))
    # Saving elsewhere always rewrites the paths of sequences, which must therefore start from the open file.
    _lead(tree, _spelled(folder, relative_to and (bpy.data.filepath or relative_to)))


def _spelled(folder: Path | None, relative_to: str) -> str:
    if folder and relative_to and compat.RELATIVE_PATHS:
        base = Path(relative_to).parent.resolve()
        # Blender takes ".." by the letter, which is wrong from a folder that is reached through a link.
        if folder.is_relative_to(base) or (base == Path(relative_to).parent and folder.drive == base.drive):
            return bpy.path.relpath(str(folder), start=str(base)).replace("\\", "/")
    return str(folder or "")


def set_frames(tree: bpy.types.NodeTree, frames: list[int]) -> None:
    """Say which frames exist. The others show nothing."""
    _set(tree, "First Frame", frames[0] if frames else 1)
    _set(tree, "Last Frame", frames[-1] if frames else 0)
    _lead(tree, stored_path(tree))


def _lead(tree: bpy.types.NodeTree, folder: str) -> None:
    first, last = (tree.nodes[_NODE].inputs[name].default_value for name in ("First Frame", "Last Frame"))
    sequences.follow(tree, kind_of(tree), folder, range(first, last + 1))


def set_unit_scale(tree: bpy.types.NodeTree, metres_per_unit: float) -> None:
    _set(tree, "Scale", 1 / metres_per_unit)


def _set(tree: bpy.types.NodeTree, name: str, value: Any) -> None:
    socket = tree.nodes[_NODE].inputs[name]
    if socket.default_value != value:
        socket.default_value = value


def _new_group(name: str) -> Builder:
    tree = bpy.data.node_groups.new(name, "GeometryNodeTree")
    tree.interface.new_socket("Geometry", in_out="OUTPUT", socket_type="NodeSocketGeometry")
    return Builder(tree)


def _existing(mark: str) -> bpy.types.NodeTree | None:
    return next((tree for tree in bpy.data.node_groups if not tree.library and tree.get(mark) == _READER_VERSION), None)


def _new_reader(name: str, mark: str) -> tuple[Builder, Any, Any, Any]:
    """A group with the inputs of a bake. Also returns those, the frame, and whether the bake lacks that frame."""
    nodes = _new_group(name)
    nodes.tree[mark] = _READER_VERSION
    interface = nodes.tree.interface
    interface.new_socket("Folder", socket_type="NodeSocketString").subtype = "FILE_PATH"
    interface.new_socket("First Frame", socket_type="NodeSocketInt").default_value = 1
    interface.new_socket("Last Frame", socket_type="NodeSocketInt")
    interface.new_socket("Scale", socket_type="NodeSocketFloat").default_value = 1.0
    inputs = nodes.add("NodeGroupInput").outputs
    frame = nodes.math("ROUND", nodes.add("GeometryNodeInputSceneTime").outputs["Frame"])
    is_early = nodes.math("LESS_THAN", frame, inputs["First Frame"])
    is_late = nodes.math("GREATER_THAN", frame, inputs["Last Frame"])
    return nodes, inputs, frame, nodes.math("MAXIMUM", is_early, is_late)


def _gate() -> bpy.types.NodeTree:
    """Hides a plane on frames that are not baked, where an image sequence would hold still or turn pink."""
    if tree := _existing(_GATE):
        return tree
    nodes, inputs, _, is_missing = _new_reader("Spindrift Frames", _GATE)
    nodes.tree.interface.new_socket("Geometry", socket_type="NodeSocketGeometry")
    shown = nodes.output("GeometryNodeSwitch", is_missing, inputs["Geometry"], input_type="GEOMETRY")
    nodes.add("NodeGroupOutput", shown)
    nodes.arrange()
    return nodes.tree


def _reader() -> bpy.types.NodeTree:
    if tree := _existing(_READER):
        return tree
    nodes, inputs, frame, is_missing = _new_reader("Spindrift Surface", _READER)
    folder, scale = inputs["Folder"], inputs["Scale"]
    mesh = nodes.output("GeometryNodeImportPLY", _frame_path(nodes, folder, frame))
    # The file of a frame without liquid holds one loose vertex.
    has_faces = nodes.add("GeometryNodeAttributeDomainSize", mesh).outputs["Face Count"]
    surface = nodes.output("GeometryNodeSwitch", has_faces, None, _finished(nodes, mesh, scale), input_type="GEOMETRY")
    nodes.add("NodeGroupOutput", nodes.output("GeometryNodeSwitch", is_missing, surface, input_type="GEOMETRY"))
    nodes.arrange()
    return nodes.tree


def _frame_path(nodes: Builder, folder: Any, frame: Any) -> Any:
    """The name that BakeFolder.frame_file gives. The folder goes in last, so that nothing in it is replaced."""
    digits = nodes.output("FunctionNodeValueToString", nodes.math("ABSOLUTE", frame))
    padding = nodes.math("SUBTRACT", 4, nodes.output("FunctionNodeStringLength", digits))
    parts = {
        "<sign>": nodes.output("FunctionNodeSliceString", "-", 0, nodes.math("LESS_THAN", frame, 0)),
        "<zeros>": nodes.output("FunctionNodeSliceString", "000", 0, nodes.math("MAXIMUM", padding, 0)),
        "<digits>": digits,
        "<folder>": folder,
    }
    path = "<folder>/surface_<sign><zeros><digits>.ply"
    for placeholder, text in parts.items():
        path = nodes.output("FunctionNodeReplaceString", path, placeholder, text)
    return path


def _finished(nodes: Builder, mesh: Any, scale: Any) -> Any:
    """The imported mesh in the scene's units, smooth, and with the attribute that Cycles blurs by."""
    names = ("vx", "vy", "vz")
    components = [nodes.output("GeometryNodeInputNamedAttribute", name, data_type="FLOAT") for name in names]
    velocity = nodes.output(
        "ShaderNodeVectorMath", nodes.output("ShaderNodeCombineXYZ", *components), scale, operation="MULTIPLY"
    )
    mesh = nodes.output(
        "GeometryNodeStoreNamedAttribute", mesh, {"Name": "velocity", "Value": velocity}, data_type="FLOAT_VECTOR"
    )
    for name in names:
        mesh = nodes.output("GeometryNodeRemoveAttribute", mesh, {"Name": name})
    mesh = nodes.output("GeometryNodeTransform", mesh, {"Scale": scale})
    # This only makes a slot. The object's own slot fills it, so the Material tab works as on any object.
    return nodes.output("GeometryNodeSetMaterial", nodes.output("GeometryNodeSetShadeSmooth", mesh))
