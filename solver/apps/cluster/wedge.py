"""A wedge: one scene baked with several values of one setting, and a contact sheet to compare them."""

import json
from pathlib import Path
from typing import Any

from ...cache.files import is_litter
from ...checks import check_job
from ...errors import InputError
from ...scene.job import Job
from ...scene.load import parse_value, read_scene
from ..preview import compare
from .tasks import Cluster

MOST_VALUES = 100
SHEET = "wedge.png"
_IDLE_TABLES = {"flip": ("gas", "sph"), "sph": ("gas",), "gas": ("liquid", "sph")}


def check_wedge(scene: Path, overrides: dict[str, Any], key: str, values: list[str], folder: Path) -> int:
    """Refuse a wedge of which any bake would be refused. Returns the most memory that one needs."""
    if len(values) > MOST_VALUES:
        raise InputError(f"A wedge has at most {MOST_VALUES} values")
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file, not a folder")
    ours = {SHEET, *(str(number + 1) for number in range(len(values)))}
    if others := sorted(path.name for path in folder.glob("[!.]*") if path.name not in ours and not is_litter(path)):
        raise InputError(f"{folder} already holds '{others[0]}', which is no part of this wedge: choose a new folder")
    scenes = [read_scene(scene, {**overrides, key: parse_value(value)}) for value in values]
    if key.lower().partition(".")[0] in _IDLE_TABLES[solver := scenes[0].domain.solver]:
        raise InputError(f"{key} does nothing with the solver '{solver}', so all bakes would be the same")
    return max(check_job(Job(one, scene.parent))[1].memory for one in scenes)


def wedge(cluster: Cluster, scene: Path, overrides: dict[str, Any], key: str, values: list[str], folder: Path) -> Path:
    """The bakes go into folders 1, 2 and so on, where they go on if they were stopped. Returns the sheet."""
    folder.mkdir(parents=True, exist_ok=True)
    bakes = [folder.resolve() / str(number + 1) for number in range(len(values))]
    shared = ["spindrift", "bake", str(scene.resolve()), "--resume", "--quiet", "--stop-on-eof"]
    shared += [f"--set={name}={json.dumps(value)}" for name, value in overrides.items()]
    cluster.run(
        [[*shared, f"--set={key}={value}", "-o", str(bake)] for value, bake in zip(values, bakes, strict=True)], folder
    )
    compare(bakes, [f"{key} = {value}" for value in values], folder / SHEET)
    return folder / SHEET
