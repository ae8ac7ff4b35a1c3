"""Scenes as scripts hold them: settings that know where their meshes are, and that may come from NumPy."""

import hashlib
import os
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError
from . import load, settings
from .frames import Points
from .job import Job
from .points import Cloud, checked_cloud
from .shapes import mesh_from_arrays

Overrides = Mapping[str, Any] | None


@dataclass(frozen=True, kw_only=True)
class Scene(settings.Scene):
    """Checked settings, with the names that they have in a scene file: `scene.domain.resolution`."""

    folder: Path = Path()
    """Where its mesh files are looked for."""
    meshes: dict[str, Any] = field(default_factory=dict, repr=False, compare=False)
    """Those that were given as arrays, by the name that their objects' `mesh` or `points` has."""


def read_scene(path: str | os.PathLike[str], overrides: Overrides = None) -> Scene:
    """Read a scene file, TOML or JSON. `overrides` replaces settings, by keys such as "emitter[1].velocity"."""
    meshes: dict[str, Any] = {}
    checked = load.read_scene(Path(path), _plain_overrides(overrides, meshes), meshes)
    return Scene(**vars(checked), folder=Path(path).absolute().parent, meshes=meshes)


def parse_scene(content: Mapping[str, Any], overrides: Overrides = None) -> Scene:
    """Make a scene from the tables of a scene file. A `mesh` may be a pair of arrays: vertices and triangles."""
    meshes: dict[str, Any] = {}
    checked = load.parse_scene(_plain(content, meshes), _plain_overrides(overrides, meshes), arrays=meshes)
    return Scene(**vars(checked), folder=Path.cwd(), meshes=meshes)


def job_of(scene: Scene, device: str | None = None) -> Job:
    """Load the meshes. The settings are checked again, since `dataclasses.replace` may have changed them."""
    if not isinstance(scene, Scene):
        raise InputError(f"The scene is a {type(scene).__name__}: make one with read_scene or parse_scene")
    content = asdict(replace(scene, meshes={}))
    del content["folder"], content["meshes"]
    replaced = {"domain.device": device} if device else {}
    return Job(load.parse_scene(_plain(content, {}), replaced), scene.folder, scene.meshes)


def _plain_overrides(overrides: Overrides, meshes: dict[str, Any]) -> dict[str, Any]:
    if not isinstance(overrides, Mapping | None):
        raise InputError(f"The overrides should be a dict, such as {{'domain.resolution': 64}}, not {overrides!r}")
    return _plain({str(key): value for key, value in (overrides or {}).items()}, meshes)


def _plain(value: Any, meshes: dict[str, Any], key: str = "") -> Any:
    """What a scene file would hold. Arrays that are a mesh go into `meshes`, under a name made from their content, so
    that a bake's record can tell whether they have changed."""
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if key.lower().rpartition(".")[2] == "mesh" and not isinstance(value, str | None):
        mesh = mesh_from_arrays(key, value)
        name = f"arrays {hashlib.sha256(mesh[0].tobytes() + mesh[1].tobytes()).hexdigest()[:16]}"
        meshes[name] = mesh
        return name
    if (
        key.lower().rpartition(".")[2] == "points"
        and key.lower().startswith("emitter")
        and not isinstance(value, str | None)
    ):
        clouds = [_cloud(key, one) for one in (value if isinstance(value, list | tuple) else [value])]
        content = b"".join(name.encode() + values.tobytes() for cloud in clouds for name, values in cloud.items())
        meshes[name := f"arrays {hashlib.sha256(content).hexdigest()[:16]}"] = (
            clouds if isinstance(value, list | tuple) else clouds[0]
        )
        return name
    if isinstance(value, Mapping):
        return {name: _plain(part, meshes, f"{key}.{name}".lstrip(".")) for name, part in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(part, meshes, f"{key}[{number}]") for number, part in enumerate(value, 1)]
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else value


def _cloud(key: str, given: Any) -> Cloud:
    if isinstance(given, Points):
        given = {"position": given.positions, "velocity": given.velocities, **given.attributes}
    if not isinstance(given, Mapping):
        raise InputError(f"{key} should be the name of a file, a dict with 'position' and 'radius', or a list of those")
    return checked_cloud(key, given)
