"""A bake's path, stored so that packers and Find Missing Files can follow it.

Find Missing Files looks for a file by its name alone, and all bakes have the same names inside. So a tree names the
claim file, whose name is the bake's own, and nodes cut the ending off. A bake without a claim is named by its record.

Blender 4.5 and its packer see no path in a node. So the tree also holds two images that are never loaded: one has the
same path, and one has the folder's, which a packer copies whole. As sequences they are left alone by Pack Resources,
which says so and gives their names.
"""

from pathlib import Path
from typing import Any

import bpy

from ..common.nodes import Builder
from . import claims, readers, sequences

_PATH = "Spindrift Path"
_FILE_IMAGE, _FOLDER_IMAGE = "Bake Name", "Bake"
_ROLE = "spindrift_anchor"
_RECORD = "/bake.json"


def exist(tree: bpy.types.NodeTree) -> bool:
    """A tree that was saved by Spindrift 0.1.0 has the folder itself in its reader's socket."""
    return all(name in tree.nodes for name in (_PATH, _FILE_IMAGE, _FOLDER_IMAGE))


def _add(tree: bpy.types.NodeTree, folder_socket: Any) -> None:
    nodes, (x, y) = Builder(tree), folder_socket.node.location
    for name in (_PATH, _FILE_IMAGE, _FOLDER_IMAGE):
        if name in tree.nodes:
            tree.nodes.remove(tree.nodes[name])
    path = nodes.add(
        "GeometryNodeGroup", node_tree=readers.folder(), name=_PATH, width=400, location=(x - 460, y - 160)
    )
    path.inputs["Ending"].default_value, folder_socket.default_value = claims.SUFFIX, ""
    tree.links.new(path.outputs[0], folder_socket)
    for row, name in enumerate((_FILE_IMAGE, _FOLDER_IMAGE)):
        nodes.add("GeometryNodeInputImage", name=name, width=400, location=(x - 460, y - 320 - 100 * row))


def _image(tree: bpy.types.NodeTree, role: str) -> bpy.types.Image:
    own = (image for image in bpy.data.images if image.get(_ROLE) == role and sequences.tree_of(image) == tree)
    # The dot keeps it out of menus.
    image = next(own, None) or sequences.new_image(f".Spindrift {role} (use Pack for Farm)", tree)
    image[_ROLE] = role
    sequences.update(tree.nodes[role], image=image)
    return image


def file_of(tree: bpy.types.NodeTree) -> str:
    return tree.nodes[_PATH].inputs["File"].default_value


def _folder(tree: bpy.types.NodeTree, file: str) -> str:
    return file[: -len(tree.nodes[_PATH].inputs["Ending"].default_value)]


def in_nodes(tree: bpy.types.NodeTree) -> str:
    """The folder that the nodes read."""
    return _folder(tree, file_of(tree))


def in_image(tree: bpy.types.NodeTree) -> str:
    """The same folder, until Find Missing Files or a packer changes it."""
    image = tree.nodes[_FILE_IMAGE].image
    return _folder(tree, image.filepath) if image else ""


def point_nodes(tree: bpy.types.NodeTree, folder_socket: Any, bake: Path | None, spelled: str) -> None:
    if not exist(tree):
        _add(tree, folder_socket)
    file, ending = tree.nodes[_PATH].inputs
    if bake and bake.is_dir():
        sequences.update(ending, default_value=claims.SUFFIX if claims.read(bake) else _RECORD)
    sequences.update(file, default_value=spelled and spelled + ending.default_value)


def point_images(tree: bpy.types.NodeTree, spelled: str) -> None:
    ending = tree.nodes[_PATH].inputs["Ending"].default_value
    sequences.update(_image(tree, _FILE_IMAGE), filepath=spelled and spelled + ending)
    sequences.update(_image(tree, _FOLDER_IMAGE), filepath=spelled)
