"""A collider's wet map, as the attributes `wet` and `wet_back`. A modifier, last in its stack, takes them from the
bake's points, and needs no add-on. Faces near the liquid are divided until they can hold them, which keeps their shape.
"""

from typing import Any

import bpy

from ...solver.cache.folder import BakeRecord
from ..common import compat
from ..common.nodes import Builder
from . import readers, sequences

SIDES = ("wet", "wet_back")
_MARK = "spindrift_wet_map"
# Over a point's radius, which is a quarter of a cell: the size of a face, and the distances over which a point fades.
_FINEST, _FADING = 2.0, (4.0, 6.0)
# Enough for a floor of 1 km under cells of 1 mm.
_HALVINGS = 20
_MOST_FACES = 1_000_000


def is_ours(modifier: Any) -> bool:
    return modifier.type == "NODES" and is_tree(modifier.node_group)


def is_tree(block: Any) -> bool:
    return isinstance(block, bpy.types.NodeTree) and _MARK in block


def _objects(record: BakeRecord | None) -> dict[str, int]:
    tables = record.settings["collider"] if record and record.settings["domain"]["solver"] != "gas" else ()
    return {table["name"]: number for number, table in enumerate(tables) if table.get("wet_map")}


def attach(playback: bpy.types.NodeTree, record: BakeRecord | None) -> None:
    """An object that has been renamed since the bake keeps its modifier."""
    own = (tree for tree in bpy.data.node_groups if is_tree(tree) and sequences.tree_of(tree) == playback)
    tree, wanted = next(own, None), _objects(record)
    present = {name for name in wanted if (name, None) in bpy.data.objects}
    for obj in (obj for obj in bpy.data.objects if not obj.library) if tree or wanted else ():
        modifier = next((one for one in obj.modifiers if is_ours(one) and one.node_group == tree), None)
        if obj.name in wanted and can_show(obj):
            tree = tree or _new_tree(playback)
            modifier = modifier or obj.modifiers.new("Spindrift Wet Map", "NODES")
            sequences.update(modifier, node_group=tree)
            compat.set_modifier_input(modifier, tree.interface.items_tree["Collider"].identifier, wanted[obj.name])
        elif modifier and present == wanted.keys():
            obj.modifiers.remove(modifier)


def can_show(obj: bpy.types.Object) -> bool:
    return obj.type in ("MESH", "CURVE", "FONT") and not obj.library


def _new_tree(playback: bpy.types.NodeTree) -> Any:
    nodes = readers.new_group("Spindrift Wet Map")
    tree = sequences.attached(nodes.tree, playback)
    tree[_MARK] = tree.is_modifier = True
    tree.interface.new_socket("Geometry", socket_type="NodeSocketGeometry")
    tree.interface.new_socket("Collider", socket_type="NodeSocketInt").hide_in_modifier = True
    inputs = nodes.add("NodeGroupInput").outputs
    points = nodes.output("GeometryNodeGroup", {"Part": readers.PARTS.index("wet")}, node_tree=playback)
    is_own = nodes.math("COMPARE", nodes.attribute("collider")[0], inputs["Collider"], 0.5)
    points = nodes.output("GeometryNodeSeparateGeometry", points, is_own)
    to_world = nodes.add("GeometryNodeObjectInfo", nodes.output("GeometryNodeSelfObject")).outputs["Transform"]
    place = nodes.output("FunctionNodeTransformPoint", nodes.output("GeometryNodeInputPosition"), to_world)
    radius = nodes.output("GeometryNodeSampleIndex", points, {"Value": nodes.output("GeometryNodeInputRadius")})

    mesh = nodes.output("GeometryNodeRealizeInstances", inputs["Geometry"])
    mesh = _with_normals_kept(nodes, mesh, lambda whole: _refined(nodes, whole, points, place, radius))
    count = nodes.add("GeometryNodeAttributeDomainSize", points, component="POINTCLOUD").outputs["Point Count"]
    wet = _wetted(nodes, mesh, points, place, to_world, radius)
    nodes.add("NodeGroupOutput", nodes.either(count, inputs["Geometry"], wet))
    nodes.arrange()
    return tree


def _with_normals_kept(nodes: Builder, mesh: Any, change: Any) -> Any:
    """Divided faces are flat, and would otherwise be shaded so."""
    if not compat.SETS_NORMALS:
        return change(mesh)
    kept = nodes.capture(mesh, Normal=(nodes.output("GeometryNodeInputNormal"), "VECTOR"))
    kept[0].node.domain = "CORNER"
    normal = nodes.vector("NORMALIZE", kept["Normal"])
    return nodes.output(
        "GeometryNodeSetMeshNormal", change(kept[0]), {"Custom Normal": normal}, mode="FREE", domain="CORNER"
    )


def _distance(nodes: Builder, points: Any, place: Any) -> Any:
    return nodes.add("GeometryNodeProximity", points, {"Sample Position": place}, target_element="POINTS").outputs[1]


def _refined(nodes: Builder, mesh: Any, points: Any, place: Any, radius: Any) -> Any:
    """Each round sets aside the faces that are small or far from the points, and divides the rest."""

    def on(domain: str, value: Any, kind: str) -> Any:
        return nodes.output("GeometryNodeFieldOnDomain", value, domain=domain, data_type=kind)

    middle = on("FACE", place, "FLOAT_VECTOR")
    size = on("CORNER", nodes.add("ShaderNodeVectorMath", place, middle, operation="DISTANCE").outputs[1], "FLOAT")
    is_large = nodes.math("GREATER_THAN", size, nodes.math("MULTIPLY", radius, _FINEST))
    is_near = nodes.math("LESS_THAN", _distance(nodes, points, middle), nodes.math("MULTIPLY", size, 2.0))
    start, end = nodes.repeat(_HALVINGS, Coarse="GEOMETRY", Done="GEOMETRY")
    nodes.tree.links.new(mesh, start.inputs["Coarse"])
    faces = nodes.add("GeometryNodeAttributeDomainSize", start.outputs["Coarse"]).outputs["Face Count"]
    is_divided = nodes.product(is_large, is_near, nodes.math("LESS_THAN", faces, _MOST_FACES))
    chosen, rest = nodes.add("GeometryNodeSeparateGeometry", start.outputs["Coarse"], is_divided, domain="FACE").outputs
    only_mesh = nodes.output("GeometryNodeSeparateComponents", chosen)
    nodes.tree.links.new(nodes.output("GeometryNodeSubdivideMesh", only_mesh), end.inputs["Coarse"])
    nodes.tree.links.new(_joined(nodes, start.outputs["Done"], rest), end.inputs["Done"])
    return _joined(nodes, end.outputs["Done"], end.outputs["Coarse"])


def _joined(nodes: Builder, one: Any, other: Any) -> Any:
    return nodes.output("GeometryNodeJoinGeometry", one, {0: other})


def _wetted(nodes: Builder, mesh: Any, points: Any, place: Any, to_world: Any, radius: Any) -> Any:
    """The nearest point may be on the far side of a thin wall. Its back is then this front."""
    index = nodes.output("GeometryNodeSampleNearest", points, place)

    def nearest(value: Any, kind: str = "FLOAT") -> Any:
        return nodes.output("GeometryNodeSampleIndex", points, {"Value": value, "Index": index}, data_type=kind)

    facing = nearest(nodes.combine(*(nodes.attribute(f"facing_{axis}")[0] for axis in "xyz")), "FLOAT_VECTOR")
    normal = nodes.output("FunctionNodeTransformDirection", nodes.output("GeometryNodeInputNormal"), to_world)
    is_turned = nodes.math("LESS_THAN", nodes.dot(facing, normal), 0.0)
    share = nodes.ramp_of(nodes.math("DIVIDE", _distance(nodes, points, place), radius), *_FADING[::-1])
    sides = [nearest(nodes.attribute(name)[0]) for name in SIDES]
    for name, own, other in zip(SIDES, sides, sides[::-1], strict=True):
        value = nodes.math("MULTIPLY", nodes.either(is_turned, own, other, "FLOAT"), share)
        # Another domain may have wetted it already.
        mesh = nodes.store(mesh, name, nodes.math("MAXIMUM", value, nodes.attribute(name)[0]))
    return mesh
