"""What the panel says about a domain. Looking at the scene is costly, so it is done once for each change."""

from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any

import bpy

from ...solver.cache.folder import BakeFolder, BakeRecord, DeviceSpan
from ..common import compat
from ..export import checks
from ..export.flow import Flow, flow_of
from ..model import members
from ..playback import claims, floating, result
from . import baking, staleness, store
from .fingerprint.outside import forget_images

_known: dict[tuple[Any, ...], Any] = {}


@dataclass
class BakeStatus:
    record: BakeRecord | None = None
    changes: set[str] = field(default_factory=set)
    """The parts of the fingerprint that differ from the bake's."""
    warnings: list[str] = field(default_factory=list)
    spans: list[DeviceSpan] = field(default_factory=list)

    @property
    def is_outdated(self) -> bool:
        return bool(self.changes)


def forget(depsgraph: bpy.types.Depsgraph | None = None) -> None:
    """After an update, or with none after anything at all."""
    _known.clear()
    staleness.forget()
    if depsgraph is None or depsgraph.id_type_updated("IMAGE"):
        forget_images()


def _remembered(look: Any, context: bpy.types.Context, domain: bpy.types.Object) -> Any:
    options = domain.spindrift.domain
    key = (look, domain.session_uid, context.view_layer.name, options.frame_start, options.frame_end)
    if (found := _known.get(key)) is None:
        found = _known[key] = look(context.scene, context.view_layer, domain)
    return found


def survey(context: bpy.types.Context, domain: bpy.types.Object) -> checks.Survey:
    return _remembered(checks.survey, context, domain)


def fluids(context: bpy.types.Context, obj: bpy.types.Object) -> set[str]:
    """What an emitter makes, going by the domains that it is in."""
    return _remembered(_fluids, context, obj)


def flow(context: bpy.types.Context, obj: bpy.types.Object) -> Flow:
    """Of a liquid inflow. The scene is not looked at while an export has borrowed it."""
    return Flow() if baking.is_scene_busy() else _remembered(flow_of, context, obj)


def _fluids(scene: bpy.types.Scene, view_layer: bpy.types.ViewLayer, obj: bpy.types.Object) -> set[str]:
    return {members.fluid(domain) for domain in checks.domains_of(scene, view_layer, obj)} or {"liquid"}


def of_bake(context: bpy.types.Context, domain: bpy.types.Object, wait: bool = True) -> BakeStatus:
    """Without `wait` it returns at once, with the changes that are known so far."""
    bake = store.current(domain)
    if bake is None:
        return BakeStatus()
    record, claim = store.read_record(bake), claims.read(bake)
    if record is None:
        return BakeStatus(warnings=[f"The bake of {members.label(domain)} is missing from {bake}"])
    status = BakeStatus(
        record, warnings=[*(claim.warnings if claim else ()), *record.warnings], spans=device_spans(bake)
    )
    status.warnings += floating.warnings(result.own_tree(domain), record)
    status.warnings += _volume_errors(context, result.own_object(domain), bake)
    if before := store.fingerprint_of(bake, claim):
        status.changes = staleness.since(context, domain, bake, before, wait)
    return status


def device_spans(bake: Path) -> list[DeviceSpan]:
    """None if the statistics cannot be read."""
    try:
        return _read_spans(folder := BakeFolder(bake), folder.stats.stat().st_size)
    except (OSError, ValueError, KeyError, TypeError):
        return []


@lru_cache(maxsize=16)
def _read_spans(folder: BakeFolder, _size: int) -> list[DeviceSpan]:
    """The panel asks at every redraw."""
    return folder.device_spans()


def _volume_errors(context: bpy.types.Context, obj: bpy.types.Object | None, bake: Path) -> list[str]:
    """Only the evaluated volume knows the frame."""
    volume = obj.data.evaluated_get(context.evaluated_depsgraph_get()) if obj and obj.type == "VOLUME" else None
    if not (volume and volume.is_evaluated) or volume.grids.load():
        return []
    needs_ascii = not bpy.path.abspath(volume.filepath).isascii() and compat.volumes_need_ascii()
    cure = f". This Blender needs a path in plain ASCII, and {bake} has none. Bake into another Cache Folder"
    return [f"Blender cannot read the gas: {volume.grids.error_message}{cure * needs_ascii}"]


def error(domain: bpy.types.Object, status: BakeStatus) -> str:
    return baking.errors.get(domain.session_uid) or (status.record.error if status.record else "")
