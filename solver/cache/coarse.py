"""The bake that an up-res follows."""

from pathlib import Path

from ..errors import InputError
from ..scene.load import parse_scene
from ..scene.settings import Scene
from ..scene.space import Space
from .folder import BakeFolder
from .start import require_unchanged


def coarse_bake(folder: Path, name: str) -> tuple[BakeFolder, Scene, list[int]]:
    """With its settings and its frames. Its `name` is a path from the folder."""
    bake = BakeFolder(folder / name.replace("\\", "/"))
    if (record := bake.read_record()) is None or not record.frames:
        raise InputError(f"Cannot up-res {bake.path}: it is no folder with baked frames")
    scene = parse_scene(record.settings)
    if not bake.frame_file("volume", record.frames[0]).exists():
        raise InputError(f"Cannot up-res {bake.path}: it has no volumes. Only gas in a domain that is not flat has")
    if not scene.output.velocity:
        raise InputError(f"Cannot up-res {bake.path}: bake it with Save Velocity (output.velocity = true)")
    return bake, scene, record.frames


def checked_coarse_bake(scene: Scene, folder: Path) -> tuple[BakeFolder, float]:
    """That of a scene's `upres_from`, and its cell size."""
    bake, earlier, frames = coarse_bake(folder, scene.domain.upres_from)
    require_unchanged(bake, _shot(scene), _shot(earlier), of_any=". An up-res is of the same shot", of_box="")
    if scene.frames[1] > frames[-1]:
        raise InputError(f"Cannot up-res {bake.path} up to frame {scene.frames[1]}: it ends at frame {frames[-1]}")
    if (cell_size := Space.of(earlier.domain).cell_size) < 0.999 * Space.of(scene.domain).cell_size:
        raise InputError(f"Cannot up-res {bake.path}: it has smaller cells than this scene. Raise the resolution")
    return bake, cell_size


def _shot(scene: Scene) -> dict[str, object]:
    box = {f"domain.{key}": getattr(scene.domain, key) for key in ("solver", "rotation")}
    box |= {f"domain.{key}": getattr(scene.domain, key) for key in ("min", "max") if not scene.domain.follow}
    return box | {"fps": scene.fps, "the first frame": scene.frames[0]}
