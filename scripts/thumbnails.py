"""Bake the presets of gas as they are, pour each liquid into a dish, and draw their thumbnails anew.

python scripts/thumbnails.py [NAME ...] [--keep FOLDER]
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import shots
import spindrift
from PIL import Image
from spindrift.apps.viewing import viewing
from spindrift.pictures.camera import Camera, direction
from spindrift.scene.liquid_presets import FOLDER, liquid_presets
from spindrift.scene.presets import built_in

_SIZE = 128
# How far into a burst its picture is taken.
_MOMENT = 0.33
_POURED = 20


def draw(bake: Path, picture: Path) -> None:
    with viewing(bake) as shot:
        frames, extent = shot.record.frames, shot.space.extent
        frame = frames[round(_MOMENT * len(frames))] if shot.scene.emitter[0].mode == "burst" else frames[-1]
        view = direction("corner" if extent[2] < 0.3 * extent.max() else "front")
        corners = shot.corners(shot.reach(frame))
        wide = shot.picture(frame, Camera.framing(view, corners, 8 * _SIZE, square=True))
    # Close in on what stands out.
    contrast = np.abs(wide.astype(int) - wide[0, 0]).max(axis=2)
    seen = np.argwhere(contrast > 0.3 * contrast.max())
    (row, column), reach = (seen.min(axis=0) + seen.max(axis=0)) // 2, int(0.56 * np.ptp(seen, axis=0).max())
    part = Image.new("RGB", (2 * reach, 2 * reach), tuple(wide[0, 0].tolist()))
    part.paste(Image.fromarray(wide), (int(reach - column), int(reach - row)))
    part.resize((_SIZE, _SIZE), Image.Resampling.LANCZOS).save(picture, optimize=True)


def draw_liquids(names: list[str]) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        studio = shots.Studio(Path(scratch))
        for name in names:
            studio.run("dish", Path(scratch, name), _POURED)
            picture = Image.open(Path(scratch, name, f"dish_{_POURED:04}.png")).convert("RGB")
            picture.resize((_SIZE, _SIZE), Image.Resampling.LANCZOS).save(FOLDER / f"{name}.png", optimize=True)
            print(name, flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="NAME", default=[*built_in(), *liquid_presets()])
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="where the bakes are kept, or already are")
    options = parser.parse_args()
    if liquids := [name for name in options.names if name in liquid_presets()]:
        draw_liquids(liquids)
    for name in (name for name in options.names if name not in liquids):
        with tempfile.TemporaryDirectory() as scratch:
            bake = (options.keep or Path(scratch)) / name
            if not bake.exists():
                spindrift.bake(spindrift.parse_scene({"preset": name, "output": {"checkpoints": 0}}), bake)
            draw(bake, built_in()[name].with_suffix(".png"))
        print(name, flush=True)


if __name__ == "__main__":
    main()
