"""Bake a steady scene with every output on, and print by how many MB this process grows after the first quarter.

python scripts/memory_growth.py DEVICE SOLVER FRAMES

With software Vulkan, the process's memory includes the device's.
"""

import re
import sys
import tempfile
from pathlib import Path
from statistics import median

from spindrift.apps.bake import Controls, bake
from spindrift.devices import local
from spindrift.scene.job import Job
from spindrift.scene.load import parse_scene
from validation import tour
from validation.running import box


def resident_megabytes() -> float:
    """Without the libraries' pages, which the system drops as it likes."""
    kilobytes = re.findall(r"(?:RssAnon|RssShmem|VmSwap):\s*(\d+)", Path("/proc/self/status").read_text())
    return sum(map(int, kilobytes)) / 1e3


def main(device: str, solver: str, frames: str) -> None:
    scene = {**tour.SCENES[solver], "frames": [1, int(frames)]}
    scene["domain"] = {**scene["domain"], "device": device}
    if solver != "gas":
        # The level stays below the tap, and there is so little whitewater that its ups and downs do not count.
        scene["liquid"] = {**scene["liquid"], "whitewater": 0.3}
        scene["outflow"] = [box([0.4, 0, 0.35], [1, 1, 1])]
    if solver == "flip":
        # Sooner or later a splash seals a crevice, and the raft meets a wall. Loading kernels is a step, and no leak.
        local.start(device)
        tour.measure("sealed flip")
        tour.measure("brick")
    sizes: list[float] = []
    with tempfile.TemporaryDirectory() as folder:
        controls = Controls(finished_frame=lambda stats: sizes.append(resident_megabytes()))
        bake(Job(parse_scene(scene), Path()), Path(folder), controls=controls)
    quarter = len(sizes) // 4
    print(round(median(sizes[-quarter // 2 :]) - median(sizes[quarter : quarter + quarter // 2]), 2))


if __name__ == "__main__":
    main(*sys.argv[1:])
