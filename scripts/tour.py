"""Run the scenes of validation/tour.py on one device, and print a line of JSON for each.

python scripts/tour.py DEVICE [SCENE ...]
"""

import json
import sys
import time

from spindrift.devices import local
from spindrift.runtime import startup
from validation import tour


def main(device_name: str, *scenes: str) -> None:
    label = local.start(device_name)
    assert startup.started
    for scene in scenes or tour.SCENES:
        start = time.perf_counter()
        with tour.watching_kernels() as reached:
            measures = tour.measure(scene)
        seconds = round(time.perf_counter() - start, 1)
        line = {"scene": scene, "device": label, "seconds": seconds, "measures": measures, "kernels": sorted(reached)}
        print(json.dumps(line | {"cache": str(startup.started.kernel_cache)}), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
