"""What differs between Blender versions, each chosen by a feature test."""

import tempfile
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

import bpy

from ...solver.cache.vdb import write_vdb

RELATIVE_PATHS = "is_path_supports_blend_relative" in bpy.types.Property.bl_rna.properties
"""Whether path properties must declare that they take `//`. Import PLY takes it from the same release on."""

PATH_OPTIONS: set[Any] = {"PATH_SUPPORTS_BLEND_RELATIVE"} if RELATIVE_PATHS else set()


SETS_NORMALS = hasattr(bpy.types, "GeometryNodeSetMeshNormal")


def remaps_on_save(tree: bpy.types.NodeTree) -> bool:
    """Whether Blender itself rewrites the path that a tree has in a socket, when the file is saved elsewhere."""
    return hasattr(bpy.data, "file_path_map") and bool(bpy.data.file_path_map(subset=[tree])[tree])


@cache
def volumes_need_ascii() -> bool:
    """Whether a VDB opens only if its path is ASCII, as in 4.5 on Windows."""
    with tempfile.TemporaryDirectory() as folder, bpy.data.temp_data() as data:
        write_vdb(path := Path(folder, "é水.vdb"), [])
        volume = data.volumes.new("Probe")
        volume.filepath = str(path)
        return not volume.grids.load()


def shader_tree(material: bpy.types.Material) -> Any:
    if material.node_tree is None:
        material.use_nodes = True
    return material.node_tree


def action_curves(action: Any, user: Any) -> Iterator[bpy.types.FCurve]:
    """The curves of an action that apply to its user: animation data, or an NLA strip."""
    if not hasattr(user, "action_slot"):
        yield from action.fcurves
    elif user.action_slot:
        for layer in action.layers:
            for strip in layer.strips:
                if channels := strip.channelbag(user.action_slot):
                    yield from channels.fcurves


def modifier_inputs(modifier: Any) -> dict[str, Any]:
    """The values of a Geometry Nodes modifier's inputs, by the data path that would animate them."""
    if not hasattr(modifier, "properties"):
        return {f'{modifier.path_from_id()}["{name}"]': value for name, value in modifier.items()}
    inputs = getattr(modifier.properties, "inputs", None)
    sockets = {name: getattr(inputs, name) for name in inputs.bl_rna.properties.keys()} if inputs else {}  # noqa: SIM118
    prefix = f"{modifier.path_from_id()}.properties.inputs"
    return {f"{prefix}.{name}.value": socket.value for name, socket in sockets.items() if hasattr(socket, "value")}


def set_modifier_input(modifier: Any, identifier: str, value: Any) -> None:
    if hasattr(modifier, "properties"):
        getattr(modifier.properties.inputs, identifier).value = value
    else:
        modifier[identifier] = value
    modifier.id_data.update_tag()
