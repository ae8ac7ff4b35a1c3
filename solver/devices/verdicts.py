"""Whether a device has passed its trials, remembered for each driver beside its compiled kernels."""

import hashlib
import json
from contextlib import suppress
from functools import partial
from pathlib import Path

from ..cache.files import replacing
from ..errors import DeviceError, Mishap
from ..runtime.drivers import Device
from ..runtime.isolation import Caller
from ..runtime.running import run_on
from ..runtime.startup import cache_folder

# Compiling takes most of it.
_PATIENCE = 240


class Verdicts:
    def __init__(self, device: Device, kernel_cache: Path | None) -> None:
        self._device, self._kernel_cache = device, kernel_cache
        driver = hashlib.sha256(repr((device.name, device.driver)).encode()).hexdigest()[:12]
        self._path = cache_folder(device, kernel_cache) / f"verdicts-{driver}.json"
        self.by_solver: dict[str, str] = {}
        """Why the device failed a solver's trial, or nothing if it passed."""
        with suppress(OSError, ValueError):
            self.by_solver = json.loads(self._path.read_bytes())

    @property
    def fault(self) -> str:
        """A device that fails one trial is trusted with nothing."""
        return next(filter(None, self.by_solver.values()), "")

    def try_again(self, solver: str, caller: Caller) -> None:
        """Run a solver's trial. A `Mishap`, such as a lack of memory, is raised and not remembered."""
        try:
            run_on(self._device, partial(_verify, solver), caller, self._kernel_cache, patience=_PATIENCE)
            self.by_solver[solver] = ""
        except Mishap:
            raise
        except DeviceError as error:
            self.by_solver[solver] = str(error)
        with suppress(OSError):
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with replacing(self._path) as file:
                file.write(json.dumps(self.by_solver).encode())


def _verify(solver: str, caller: Caller) -> None:
    from .trial import verify

    verify(solver, caller)
