"""A guide's curve as lines (solver/scene/frames.py), in world space and metres."""

from typing import Any

import bpy
import numpy as np

from ...solver.scene.pieces import components
from ..model import members
from .attributes import array, values_of
from .shapes import held, transformed, world_matrix

Line = np.ndarray
"""For each point: its place, its radius and its tilt."""


def read_lines(obj: bpy.types.Object, depsgraph: bpy.types.Depsgraph) -> dict[str, np.ndarray]:
    evaluated, scale = obj.evaluated_get(depsgraph), members.metres_per_unit(depsgraph.scene)
    matrix = world_matrix(evaluated, 1.0)
    if obj.type == "CURVE" and not any(modifier.type == "NODES" for modifier in obj.modifiers):
        parts = [(line, matrix) for line in _of_splines(evaluated, depsgraph)]
    else:
        parts = [(line, own) for data, own in held(obj, depsgraph, "CURVES") for line in _of_curves(data)]
    lines = [np.hstack([scale * transformed(line[:, :3], own), line[:, 3:]]) for line, own in parts]
    rows = np.vstack([np.empty((0, 5)), *lines])
    numbers = np.arange(len(lines)).repeat([len(line) for line in lines])
    return {"points": rows[:, :3], "radii": rows[:, 3], "tilts": rows[:, 4], "numbers": numbers, "up": matrix[:3, 2]}


def _of_curves(data: Any) -> list[Line]:
    """Hair, or what Geometry Nodes make. Straight lines join its points."""
    places, count = values_of(data, "position"), len(data.points)
    if places is None or not count:
        return []
    radii, tilts, cyclic = (values_of(data, name) for name in ("radius", "tilt", "cyclic"))
    rows = np.column_stack(
        [places, np.ones(count) if radii is None else radii, np.zeros(count) if tilts is None else tilts]
    )
    lines = np.split(rows, array(data.curve_offset_data, "value", 1, np.int32).ravel()[1:-1])
    return [np.vstack([line, line[:1]]) if cyclic is not None and cyclic[n] else line for n, line in enumerate(lines)]


def _of_splines(evaluated: bpy.types.Object, depsgraph: bpy.types.Depsgraph) -> list[Line]:
    """Blender gives the places. Radius and tilt are spread evenly from point to point."""
    try:
        curve = evaluated.to_curve(depsgraph, apply_modifiers=True)
        controls = [spline.bezier_points or spline.points for spline in curve.splines]
        splines = [
            (np.hstack([array(points, "radius"), array(points, "tilt")]), spline.use_cyclic_u)
            for spline, points in zip(curve.splines, controls, strict=True)
            if len(points) > 1
        ]
        chains = _chains(evaluated) or _bare_chains(curve)
    finally:
        evaluated.to_curve_clear()
    lines = []
    for number, chain in enumerate(chains):
        values, is_closed = splines[number % len(splines)]
        chain, values = (np.vstack([part, part[:1]]) if is_closed else part for part in (chain, values))
        spread = [np.interp(np.linspace(0, 1, len(chain)), np.linspace(0, 1, len(values)), part) for part in values.T]
        lines.append(np.column_stack([chain, *spread]))
    return lines


def _chains(obj: bpy.types.Object) -> list[np.ndarray]:
    """The places along each spline, or none if the curve has a surface."""
    try:
        if not (mesh := obj.to_mesh()) or len(mesh.polygons) or not len(mesh.edges):
            return []
        places, edges = array(mesh.vertices, "co", 3), array(mesh.edges, "vertices", 2, np.int32)
        chains = np.split(places, np.flatnonzero(np.diff(components(len(places), *edges.T))) + 1)
        return [chain for chain in chains if len(chain) > 1]
    finally:
        obj.to_mesh_clear()


def _bare_chains(curve: bpy.types.Curve) -> list[np.ndarray]:
    """Those of a passing copy that has no bevel and no filling."""
    copy = curve.copy()
    copy.bevel_mode, copy.bevel_depth, copy.extrude, copy.offset, copy.dimensions = "ROUND", 0.0, 0.0, 0.0, "3D"
    bare = bpy.data.objects.new("Spindrift Export", copy)
    try:
        return _chains(bare)
    finally:
        bpy.data.batch_remove([bare, copy])
