"""The Geometry Nodes that read a bake. They use no Python, so a baked file renders without the add-on."""

from functools import partial
from typing import Any

import bpy

from ...solver.cache.folder import SEA_KINDS
from ..common.nodes import Builder
from . import far_sea
from .droplets import atomised

CLOUDS = ("particles", "whitewater", "boundary", "tracers")
PARTS = ("surface", *CLOUDS, "wet")
"""What an object can show of a liquid; of a gas, only the tracers. A .blend stores the place in this list."""

_LIQUID = "spindrift_surface_reader"
_GATE = "spindrift_frame_gate"
_FOLDER = "spindrift_folder"
_SEA, _NO_SEA = "spindrift_far_sea", "spindrift_no_sea"
_VERSION = 5
# Materials take a colour of exactly zero for a missing one.
_DARKEST = 1e-5


def new_group(name: str) -> Builder:
    tree = bpy.data.node_groups.new(name, "GeometryNodeTree")
    tree.interface.new_socket("Geometry", in_out="OUTPUT", socket_type="NodeSocketGeometry")
    return Builder(tree)


def _existing(mark: str) -> bpy.types.NodeTree | None:
    return next((tree for tree in bpy.data.node_groups if not tree.library and tree.get(mark) == _VERSION), None)


def _new_reader(name: str, mark: str) -> tuple[Builder, Any, Any, Any]:
    """A group with the inputs of a bake. Also returns those, the frame, and whether the bake lacks that frame."""
    nodes = new_group(name)
    nodes.tree[mark] = _VERSION
    interface = nodes.tree.interface
    interface.new_socket("Folder", socket_type="NodeSocketString").subtype = "FILE_PATH"
    interface.new_socket("First Frame", socket_type="NodeSocketInt").default_value = 1
    interface.new_socket("Last Frame", socket_type="NodeSocketInt")
    interface.new_socket("Scale", socket_type="NodeSocketFloat").default_value = 1.0
    interface.new_socket("Frame Length", socket_type="NodeSocketFloat").default_value = 1.0
    inputs = nodes.add("NodeGroupInput").outputs
    # Scene Time counts in remapped time, and a bake in the scene's frames.
    time = nodes.add("GeometryNodeInputSceneTime").outputs["Frame"]
    frame = nodes.math("ROUND", nodes.math("DIVIDE", time, inputs["Frame Length"]))
    is_early = nodes.math("LESS_THAN", frame, inputs["First Frame"])
    is_late = nodes.math("GREATER_THAN", frame, inputs["Last Frame"])
    return nodes, inputs, frame, nodes.math("MAXIMUM", is_early, is_late)


def folder() -> bpy.types.NodeTree:
    """From the path of a file that stands for a bake to the bake's folder."""
    if tree := _existing(_FOLDER):
        return tree
    nodes = Builder(bpy.data.node_groups.new("Spindrift Folder", "GeometryNodeTree"))
    nodes.tree[_FOLDER], new_socket = _VERSION, nodes.tree.interface.new_socket
    new_socket("Folder", in_out="OUTPUT", socket_type="NodeSocketString")
    new_socket("File", socket_type="NodeSocketString").subtype = "FILE_PATH"
    new_socket("Ending", socket_type="NodeSocketString")
    inputs = nodes.add("NodeGroupInput").outputs
    lengths = [nodes.output("FunctionNodeStringLength", inputs[name]) for name in ("File", "Ending")]
    kept = nodes.math("SUBTRACT", *lengths)
    nodes.add("NodeGroupOutput", nodes.output("FunctionNodeSliceString", inputs["File"], 0, kept))
    nodes.arrange()
    return nodes.tree


def gate() -> bpy.types.NodeTree:
    """Hides a plane on frames that are not baked, where an image sequence would hold still or turn pink."""
    if tree := _existing(_GATE):
        return tree
    nodes, inputs, _, is_missing = _new_reader("Spindrift Frames", _GATE)
    nodes.tree.interface.new_socket("Geometry", socket_type="NodeSocketGeometry")
    nodes.add("NodeGroupOutput", nodes.either(is_missing, inputs["Geometry"]))
    nodes.arrange()
    return nodes.tree


def liquid() -> bpy.types.NodeTree:
    if tree := _existing(_LIQUID):
        return tree
    nodes, inputs, frame, is_missing = _new_reader("Spindrift Liquid", _LIQUID)
    new_socket = nodes.tree.interface.new_socket
    new_socket("Part", socket_type="NodeSocketInt")
    new_socket("Surface", socket_type="NodeSocketBool").default_value = True
    new_socket("Light Mesh", socket_type="NodeSocketBool")
    new_socket("Radius", socket_type="NodeSocketFloat")
    new_socket("Sea", socket_type="NodeSocketBool")
    for part in PARTS[1:]:
        # Import PLY takes a file without points for an error.
        new_socket(f"{part.title()} Frames", socket_type="NodeSocketString").description = "0 for each empty frame"

    is_light = nodes.math("MINIMUM", inputs["Light Mesh"], nodes.output("GeometryNodeIsViewport"))
    name, marks = nodes.either(is_light, "surface", "viewport", "STRING"), ""
    for part in PARTS[1:]:
        is_part = nodes.math("COMPARE", inputs["Part"], PARTS.index(part), 0.5)
        name = nodes.either(is_part, name, part, "STRING")
        marks = nodes.either(is_part, marks, inputs[f"{part.title()} Frames"], "STRING")
    paths = _frame_paths(nodes, inputs["Folder"], (name, *SEA_KINDS), frame)
    imported, *sea = (nodes.output("GeometryNodeImportPLY", path) for path in paths)
    mesh = _with_colour(nodes, _moving(nodes, imported))
    is_whitewater = nodes.math("COMPARE", inputs["Part"], PARTS.index("whitewater"), 0.5)
    on_sea = nodes.output("GeometryNodeGroup", mesh, *sea, is_whitewater, node_tree=_sea(is_whole=False), name=_SEA)
    is_on_sea = nodes.math("MULTIPLY", inputs["Sea"], nodes.either(inputs["Part"], 1.0, is_whitewater, "FLOAT"))
    mesh = _scaled(nodes, nodes.either(is_on_sea, mesh, on_sea), inputs["Scale"])

    # The file of a frame without liquid holds one loose vertex.
    has_faces = nodes.add("GeometryNodeAttributeDomainSize", imported).outputs["Face Count"]
    surface = nodes.either(has_faces, None, _for_foam(nodes, nodes.output("GeometryNodeSetShadeSmooth", mesh), inputs))
    surface = nodes.either(inputs["Surface"], None, surface)

    radius = nodes.attribute("radius")
    radius = nodes.math(
        "MULTIPLY", nodes.either(radius["Exists"], inputs["Radius"], radius[0], "FLOAT"), inputs["Scale"]
    )
    mark = nodes.output("FunctionNodeSliceString", marks, nodes.math("SUBTRACT", frame, inputs["First Frame"]), 1)
    is_empty = nodes.output("FunctionNodeStringLength", nodes.output("FunctionNodeReplaceString", mark, "+", ""))
    points = nodes.either(is_empty, nodes.output("GeometryNodeMeshToPoints", mesh, {"Radius": radius}))
    is_fine = nodes.math("GREATER_THAN", is_whitewater, nodes.output("GeometryNodeIsViewport"))
    points = nodes.either(is_fine, points, atomised(nodes, points, inputs["Scale"]))

    # This only makes a slot. The object's own slot fills it, so the Material tab works as on any object.
    shown = nodes.output("GeometryNodeSetMaterial", nodes.either(inputs["Part"], surface, points))
    nodes.add("NodeGroupOutput", nodes.either(is_missing, shown))
    nodes.arrange()
    return nodes.tree


def add_sea(reader: bpy.types.NodeTree) -> None:
    """Its nodes are slow to make, so a reader gets them with its first sea."""
    node: Any = reader.nodes.get(_SEA)
    if node and not reader.library and node.node_tree.get(_NO_SEA):
        node.node_tree = _sea(is_whole=True)


def _sea(*, is_whole: bool) -> bpy.types.NodeTree:
    if tree := _existing(mark := _SEA if is_whole else _NO_SEA):
        return tree
    nodes = new_group("Spindrift Far Sea" if is_whole else "Spindrift No Sea")
    nodes.tree[mark] = _VERSION
    for name in ("mesh", *SEA_KINDS):
        nodes.tree.interface.new_socket(name.title(), socket_type="NodeSocketGeometry")
    nodes.tree.interface.new_socket("Points", socket_type="NodeSocketBool")
    inputs = nodes.add("NodeGroupInput").outputs
    nodes.add("NodeGroupOutput", far_sea.extend(nodes, inputs) if is_whole else inputs["Mesh"])
    nodes.arrange()
    return nodes.tree


def _frame_paths(nodes: Builder, folder: Any, kinds: tuple[Any, ...], frame: Any) -> list[Any]:
    """The names that BakeFolder.frame_file gives. The folder goes in last, so that nothing in it is replaced."""
    digits = nodes.output("FunctionNodeValueToString", nodes.math("ABSOLUTE", frame))
    padding = nodes.math("SUBTRACT", 4, nodes.output("FunctionNodeStringLength", digits))
    parts = {
        "<sign>": nodes.output("FunctionNodeSliceString", "-", 0, nodes.math("LESS_THAN", frame, 0)),
        "<zeros>": nodes.output("FunctionNodeSliceString", "000", 0, nodes.math("MAXIMUM", padding, 0)),
        "<digits>": digits,
    }
    path, replaced = "<folder>/<kind>_<sign><zeros><digits>.ply", partial(nodes.output, "FunctionNodeReplaceString")
    for placeholder, text in parts.items():
        path = replaced(path, placeholder, text)
    return [replaced(replaced(path, "<kind>", kind), "<folder>", folder) for kind in kinds]


def _replaced(nodes: Builder, mesh: Any, components: tuple[str, ...], name: str, value: Any, kind: str) -> Any:
    mesh = nodes.store(mesh, name, value, kind)
    for component in components:
        mesh = nodes.output("GeometryNodeRemoveAttribute", mesh, {"Name": component})
    return mesh


def _moving(nodes: Builder, mesh: Any) -> Any:
    """With the attribute that Cycles blurs by."""
    names = ("vx", "vy", "vz")
    velocity = nodes.combine(*(nodes.attribute(name)[0] for name in names))
    return _replaced(nodes, mesh, names, "velocity", velocity, "FLOAT_VECTOR")


def _scaled(nodes: Builder, mesh: Any, scale: Any) -> Any:
    """In the scene's units."""
    velocity = nodes.vector("MULTIPLY", nodes.attribute("velocity", "FLOAT_VECTOR")[0], scale)
    return nodes.output(
        "GeometryNodeTransform", nodes.store(mesh, "velocity", velocity, "FLOAT_VECTOR"), {"Scale": scale}
    )


def _has(nodes: Builder, mesh: Any, name: str) -> Any:
    """A switch between meshes needs one value, and not one for each vertex."""
    return nodes.output(
        "GeometryNodeSampleIndex", mesh, {"Value": nodes.attribute(name)["Exists"]}, data_type="BOOLEAN"
    )


def _for_foam(nodes: Builder, mesh: Any, inputs: Any) -> Any:
    """What materials need to draw foam and ripples. Cycles keeps `velocity` from them."""
    given = nodes.store(mesh, "drift", nodes.attribute("velocity", "FLOAT_VECTOR")[0], "FLOAT_VECTOR")
    time, cell = nodes.add("GeometryNodeInputSceneTime").outputs["Seconds"], nodes.math("MULTIPLY", inputs["Radius"], 4)
    for name, value in {"time": time, "cell": cell, "metre": inputs["Scale"]}.items():
        given = nodes.store(given, name, value)
    return nodes.either(nodes.math("MAXIMUM", *(_has(nodes, mesh, name) for name in ("foam", "liquid"))), mesh, given)


def _with_colour(nodes: Builder, mesh: Any) -> Any:
    names = ("color_r", "color_g", "color_b")
    channels = [nodes.attribute(name) for name in names]
    colour = nodes.output("FunctionNodeCombineColor", *(nodes.math("MAXIMUM", one[0], _DARKEST) for one in channels))
    # Cycles keeps "color" for volumes, and would not find it on a mesh.
    coloured = _replaced(nodes, mesh, names, "Color", colour, "FLOAT_COLOR")
    return nodes.either(_has(nodes, mesh, names[0]), mesh, coloured)
