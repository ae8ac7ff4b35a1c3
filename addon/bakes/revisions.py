"""Making a new bake from a domain's current one, which is only read: what that needs, and why it may not work."""

import json
import shutil
from functools import lru_cache
from pathlib import Path

import bpy

from ...solver.cache.folder import BakeFolder, BakeRecord
from ...solver.errors import InputError
from ...solver.scene.settings import FINISH
from ..common import animation
from ..export import checks
from ..model import members
from ..model.members import label
from ..model.tables import rounded
from ..playback import claims, result
from . import store


def baked(domain: bpy.types.Object) -> tuple[Path, BakeRecord]:
    bake = store.current(domain)
    record = store.read_record(bake) if bake else None
    if not (bake and record and record.frames):
        raise InputError(f"{label(domain)} has no bake")
    return bake, record


def checkpoints(domain: bpy.types.Object) -> list[int]:
    """The frames of the domain's bake that a new one can go on from. Raises InputError if there are none."""
    bake, record = baked(domain)
    options, before = domain.spindrift.domain, record.settings["domain"]
    fixed = {
        "Solver": (options.solver.lower(), before["solver"]),
        "Cell Size": (rounded(options.cell_size), before.get("cell_size", 0.0)),
        "Resolution": (options.resolution, before["resolution"]),
        "Frame Start": (options.frame_start, record.frames[0]),
    }
    if options.follow or animation.may_move(domain):
        # The bake's is that of the box round the whole way, which only the solver can compare.
        del fixed["Cell Size"]
    elif record.settings.get("sea"):
        # A tank always has one.
        fixed["Cell Size"] = (rounded(options.cell_size or before["cell_size"]), rounded(before["cell_size"]))
    if claim := claims.read(bake):
        if claim.retimed_from:
            raise InputError(f"The bake of {label(domain)} is a retimed one. Press Show Original first")
        fixed["Time Remapping"] = members.frame_length(domain.users_scene[0]), claim.frame_length
    if options.solver == "FLIP":
        fixed["Motion"] = options.liquid.transfer.lower(), record.settings["liquid"]["transfer"]
    elif options.solver == "GAS":
        fixed["Detail"] = options.gas.detail, record.settings["gas"]["detail"]
    for name, (now, then) in fixed.items():
        if now != then:
            raise InputError(f"{label(domain)} has another {name} than its bake. Bake it anew")
    if not (found := _checkpoints_in(bake, record.frames[-1])):
        raise InputError(f"The bake of {label(domain)} has no checkpoint")
    return found


@lru_cache(maxsize=16)
def _checkpoints_in(bake: Path, _last_frame: int) -> list[int]:
    """This looks for a file for each frame, and the panel asks at every redraw."""
    return BakeFolder(bake).checkpoints()


def to_continue(domain: bpy.types.Object, frame: int) -> Path:
    if frame not in (found := checkpoints(domain)):
        raise InputError(f"{label(domain)} has no checkpoint at frame {frame}, only at {', '.join(map(str, found))}")
    if domain.spindrift.domain.frame_end <= frame:
        raise InputError(f"{label(domain)} has no frames after {frame}. Raise its End")
    return baked(domain)[0]


def to_rebuild(domain: bpy.types.Object) -> tuple[Path, BakeRecord]:
    bake, record = baked(domain)
    if members.fluid(domain) != "liquid" or record.settings["domain"]["solver"] == "gas":
        raise InputError("Only a liquid can be rebuilt")
    if record.settings.get("sea"):
        raise InputError("A sea cannot be rebuilt, since its wake comes from the simulation")
    first = BakeFolder(bake).frame_file("particles", record.frames[0])
    if not ("particles" in result.saved_parts(bake, record) and first.exists()):
        raise InputError(
            f"{label(domain)} was baked without Save Particles, which a rebuild needs from the first frame"
        )
    if not BakeFolder(bake).job.exists():
        raise InputError(f"The bake of {label(domain)} was made from a scene file. Rebuild it on the command line")
    checks.require_output(domain)
    return bake, record


def write_rebuilding_job(domain: bpy.types.Object, source: Path, folder: BakeFolder) -> None:
    """The source's job, with the domain's present settings for what comes after the simulation."""
    shutil.copytree(BakeFolder(source).job.parent, folder.job.parent)
    job, tables = json.loads(folder.job.read_bytes()), members.domain_tables(domain)
    for table, names in FINISH.items():
        job[table] |= {name: tables[table][name] for name in names}
    unkeyed = [name for name in FINISH["liquid"] if not animation.is_animated(domain.spindrift.domain.liquid, name)]
    job["liquid"]["keys"] = [key | dict.fromkeys(unkeyed) for key in job["liquid"].get("keys", ())]
    job["domain"]["device"] = tables["domain"]["device"]
    folder.job.write_text(json.dumps(job, indent=1), encoding="utf-8")
