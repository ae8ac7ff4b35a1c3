"""Who made a bake and which saved files show it: a small file beside its folder. A bake with none is never deleted."""

import json
import os
from dataclasses import asdict, dataclass, field
from pathlib import Path

from ...solver.cache import files

SUFFIX = ".claim.json"
_SECONDS_TO_WAIT = 1.0


@dataclass
class Claim:
    made_by: str
    """The .blend, as `name_for` gives it, or a token for a file that has never been saved."""
    domain: str
    created: float
    metres_per_unit: float
    fingerprint: str
    blender: str
    """The version of the fingerprint, which starts with that of Blender."""
    warnings: list[str] = field(default_factory=list)
    saved_in: list[str] = field(default_factory=list)
    """The files that showed the bake when they were last saved."""
    least_frames: int = 1
    """How many frames the bake needs to be worth more than the one that it was made from."""
    replaced_in: list[str] = field(default_factory=list)
    """The files that were saved with the bake, and later without."""
    frame_length: float = 1.0
    """The frames of animation in each of the bake's, by the scene's Time Remapping."""
    retimed_from: str = ""
    """The simulated bake that this one plays at other moments, as seen from the folder that holds both."""
    upres_from: str = ""
    """Likewise, the coarser one that it follows."""
    is_kept: bool = False
    """Whether a bake was retimed or up-resed from this one."""

    @property
    def was_saved(self) -> bool:
        """If so, a copy, a backup or a farm job that nobody has told us of may show the bake."""
        return bool(self.saved_in or self.replaced_in)


def name_for(blend: str, bake: Path) -> str:
    """A .blend as seen from a bake, which stays true when a project is moved as a whole."""
    path = Path(blend).resolve()
    return Path(os.path.relpath(path, bake)).as_posix() if path.drive == bake.drive else path.as_posix()


def _path(bake: Path) -> Path:
    return bake.with_name(bake.name + SUFFIX)


def read(bake: Path) -> Claim | None:
    try:
        return Claim(**json.loads(_path(bake).read_bytes()))
    except (OSError, ValueError, TypeError):
        return None


def write(bake: Path, claim: Claim) -> None:
    with files.replacing(_path(bake)) as file:
        file.write(json.dumps(asdict(claim), indent=1).encode())


def remove(bake: Path) -> None:
    files.remove(_path(bake), _SECONDS_TO_WAIT)


def all_in(cache: Path) -> dict[Path, Claim]:
    bakes = (path.with_name(path.name.removesuffix(SUFFIX)) for path in cache.glob(f"*{SUFFIX}"))
    return {bake: claim for bake in bakes if (claim := read(bake))}
