"""Up-res of a domain's bake, which is kept."""

import json
import shutil
from pathlib import Path

import bpy

from ...solver.cache.folder import BakeFolder, BakeRecord
from ...solver.errors import InputError
from ..model.members import label
from ..playback import claims
from . import baking, retiming, revisions, store


def volumes_of(domain: bpy.types.Object) -> tuple[Path, BakeRecord]:
    bake, record = revisions.baked(domain)
    if not BakeFolder(bake).frame_file("volume", record.frames[0]).exists():
        raise InputError(f"The bake of {label(domain)} has no volumes")
    return bake, record


def to_upres(domain: bpy.types.Object) -> tuple[Path, BakeRecord]:
    bake, record = volumes_of(domain)
    if retiming.original_of(domain):
        raise InputError(f"The bake of {label(domain)} is a retimed one. Press Show Original first")
    if not record.settings["output"]["velocity"]:
        raise InputError(f"{label(domain)} was baked without Save Velocity, which an up-res follows")
    if not BakeFolder(bake).job.exists():
        raise InputError(f"The bake of {label(domain)} was made from a scene file. Up-res it on the command line")
    return bake, record


def upres(scene: bpy.types.Scene, domain: bpy.types.Object) -> None:
    """Of the scene as it was exported, whatever has changed since."""
    source, record = to_upres(domain)
    before, frames = claims.read(source) or store.new_claim(scene), (record.frames[0], record.frames[-1])
    with baking.new_run(domain, frames, source) as run:
        shutil.copytree(BakeFolder(source).job.parent, run.folder.job.parent)
        job = json.loads(run.folder.job.read_bytes()) | {"frames": frames}
        job["domain"] |= {
            "resolution": 2 * job["domain"]["resolution"],
            "cell_size": job["domain"].get("cell_size", 0.0) / 2,
            "upres_from": BakeFolder(run.folder.job.parent).way_to(source),
            "device": domain.spindrift.domain.device.lower(),
        }
        run.folder.job.write_text(json.dumps(job, indent=1), encoding="utf-8")
        name = retiming.keep(source, before, run)
        baking.claim(run, domain, before, store.fingerprint_of(source, before), before.warnings, upres_from=name)
        baking.start(run, ["bake", str(run.folder.job), "--quiet"])
