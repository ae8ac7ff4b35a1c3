"""Flames against their settings, and against the law of pool fires."""

from typing import Any

import numpy as np

from .gas import gas_tank
from .running import Run, box


def _flames(run: Run) -> list[np.ndarray]:
    """For each frame, the centres of the voxels that burn."""
    found = (next(one for one in outputs.volumes if one.name == "flame").voxels() for outputs in run.outputs())
    return [places[life > 0.05] for places, life in found]


def flame_height(resolution: int, height: float, width: float, **gas: Any) -> dict[str, float]:
    """The mean height of the flame's tip over a burner of this width, as its error from the Flame Height."""
    side, fps = max(1.2 * height, 2 * width), 24 / np.sqrt(height)
    top = max(0.1 * width, 0.04 * height)
    burner = box(
        [(side - width) / 2] * 2 + [top / 2], [(side + width) / 2] * 2 + [top], mode="inflow", fuel=1, density=0
    )
    scene = gas_tank(
        [side, side, 2 * height], resolution, 60, fps=fps, emitter=[burner], gas={"flame_height": height, **gas}
    )
    tips = [places[:, 2].max() - top for places in _flames(Run(scene))[24:]]
    return {"height": float(np.mean(tips) / height - 1)}


def puffing(resolution: int, width: float, periods: int = 30) -> dict[str, float]:
    """A round pool's flames swell and pinch off 1.5/√D times a second (Cetegen and Ahmed 1993). This is the error in
    the strongest frequency of their cross-section, a quarter of a width above the pool."""
    law = 1.5 / np.sqrt(width)
    pool = {
        "sphere": {"center": [1.25 * width] * 2 + [0], "radius": width / 2},
        "scale": [1, 1, 0.12],
        "mode": "inflow",
    }
    tables: dict[str, Any] = {"emitter": [pool | {"fuel": 1, "density": 0}], "gas": {"flame_height": 2 * width}}
    run = Run(gas_tank(width * np.array([2.5, 2.5, 3.5]), resolution, 12 * (periods + 2), fps=12 * law, **tables))
    areas = np.array([np.sum(np.abs(places[:, 2] / width - 0.25) < 0.1) for places in _flames(run)[24:]])
    power = np.abs(np.fft.rfft((areas - areas.mean()) * np.hanning(len(areas)), 4096)) ** 2
    # The peak is broad, and that of a single short record is a matter of chance.
    power = np.convolve(power, np.hanning(128), "same")
    shares = np.fft.rfftfreq(4096, 1 / 12)
    return {
        "frequency": float(shares[np.argmax(power * (shares > 0.25))] - 1),
        "swing": float(areas.std() / areas.mean()),
    }
