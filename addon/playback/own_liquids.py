"""The materials of emitters' own liquids and of a head, set in the domain's tree by the attribute `liquid`."""

from typing import Any

import bpy

from ...solver.cache.folder import BakeRecord
from ..common.nodes import Builder
from ..presets import liquid_materials

_MARK = "spindrift_liquid"


def _materials(record: BakeRecord) -> dict[int, bpy.types.Material]:
    """By the liquid's number (solver/scene/liquids.py)."""
    liquids: list[Any] = []
    found = {}
    for table in record.settings["emitter"]:
        if own := table.get("liquid"):
            liquids += [own] * (own not in liquids)
            obj = bpy.data.objects.get(table["name"])
            if obj and (material := obj.spindrift.emitter.liquid_material):
                found[liquids.index(own) + 1] = material
    liquid = record.settings.get("liquid") or {}
    if record.settings["domain"]["solver"] == "flip" and any(
        one.get("head") for one in (liquid, *liquid.get("keys", ()))
    ):
        found[len(liquids) + 1] = liquid_materials.head()
    return found


def assign(tree: bpy.types.NodeTree, record: BakeRecord | None) -> None:
    wanted, nodes = _materials(record) if record else {}, Builder(tree)
    marked = [node for node in nodes.tree.nodes if _MARK in node]
    if wanted == {node[_MARK]: node.inputs["Material"].default_value for node in marked if "Material" in node.inputs}:
        return
    end = next(node for node in nodes.tree.nodes if node.type == "GROUP_OUTPUT").inputs[0]
    shown = end.links[0].from_socket
    while _MARK in shown.node:
        shown = shown.node.inputs[0].links[0].from_socket
    for node in marked:
        nodes.tree.nodes.remove(node)
    for number, material in wanted.items():
        liquid = nodes.attribute("liquid")[0]
        is_it = nodes.math("COMPARE", liquid, number, 0.5)
        shown = nodes.output("GeometryNodeSetMaterial", shown, is_it, material)
        liquid.node[_MARK] = is_it.node[_MARK] = shown.node[_MARK] = number
    nodes.tree.links.new(shown, end)
    nodes.arrange()
