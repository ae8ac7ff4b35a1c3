"""Which device does a piece of work, and which takes over when that one fails."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from threading import Event
from typing import Any

from ..errors import DeviceError, InputError, Mishap, OutOfMemory, SpindriftError, Unstable
from ..runtime import libraries
from ..runtime.drivers import BACKENDS, KINDS, Device, cpu, list_gpus
from ..runtime.isolation import Caller, isolated
from ..runtime.running import Work, run_on
from ..runtime.startup import check_cache
from ..scene.estimates import Estimate
from ..scene.limits import format_bytes
from .verdicts import Verdicts

GPU_VARIABLE = "SPINDRIFT_GPU"
"""Holds the name of the one GPU to use, or a part of it."""
_PATIENCE = 30
_WHERE_TO_PICK = f"Change the GPU in the add-on's preferences, or --gpu or {GPU_VARIABLE}"


def find_gpus(backends: Iterable[str], stop: Event) -> tuple[list[Device], dict[str, str]]:
    """All that those drivers have, the best first; and for each driver that fails, why."""
    gpus, faults = [], {}
    with ThreadPoolExecutor() as pool:
        asked = {
            backend: pool.submit(isolated, partial(list_gpus, backend), Caller(stop), _PATIENCE, {})
            for backend in backends
            if libraries.load(backend)
        }
    for backend, answer in asked.items():
        try:
            gpus += answer.result()
        except DeviceError as error:
            faults[backend] = str(error)
    return ranked(gpus), faults


def ranked(gpus: list[Device]) -> list[Device]:
    return sorted(gpus, key=lambda gpu: (KINDS.index(gpu.kind), list(BACKENDS).index(gpu.backend), -gpu.memory))


def picked(gpus: list[Device], *, may_be_missing: bool = False) -> list[Device]:
    """Those that the user has left to choose from."""
    text = os.environ.get(GPU_VARIABLE, "").strip()
    exact = [gpu for gpu in gpus if gpu.name.casefold() == text.casefold()]
    matches = exact or [gpu for gpu in gpus if text.casefold() in gpu.name.casefold()]
    if text and not (matches or may_be_missing):
        there = ", ".join(gpu.label for gpu in gpus) or "none"
        raise InputError(f"No GPU is called '{text}'. The choice is among: {there}. {_WHERE_TO_PICK}")
    return matches


def for_auto(gpus: list[Device], faults: dict[str, str]) -> list[Device]:
    """The devices that Auto tries, in order, from what `find_gpus` has found."""
    # The GPU that was picked may be behind a driver that fails.
    return [*picked([gpu for gpu in gpus if gpu.kind != "software"], may_be_missing=bool(faults)), cpu()]


def shortfall(device: Device, size: Estimate) -> str:
    """Why a bake cannot fit on a GPU, if it cannot."""
    if size.gpu_memory > device.free_memory:
        free, needed = format_bytes(device.free_memory // 10**6 * 10**6), format_bytes(size.gpu_memory)
        return f"has {free} of memory free, and the bake needs about {needed}"
    if size.largest_array > device.largest_array:
        most, needed = format_bytes(device.largest_array), format_bytes(size.largest_array)
        return f"takes no array over {most}, and the bake needs one of {needed}"
    return ""


class Succession:
    """The devices that may do a piece of work, in order. One that is asked for by name stands alone."""

    device: Device

    def __init__(
        self,
        wanted: str,
        solver: str,
        size: Estimate | None = None,
        kernel_cache: Path | None = None,
        stop: Event | None = None,
        checking: Callable[[str], None] = lambda news: None,
    ) -> None:
        """`wanted` is a choice of `domain.device`. `checking` hears of each trial, which takes a while."""
        self._solver, self._size, self._kernel_cache = solver, size, kernel_cache
        self._is_named, self._stop, self._checking = wanted != "auto", stop or Event(), checking
        self.reasons: list[str] = []
        """Why the devices between the one before and the present one gave way."""
        check_cache(kernel_cache)
        self._waiting = self._line_up(wanted)
        self._advance()

    def _line_up(self, wanted: str) -> list[Device]:
        if wanted == "cpu":
            return [cpu()]
        gpus, faults = find_gpus([wanted] if self._is_named else BACKENDS, self._stop)
        if not self._is_named:
            self.reasons = [f"{BACKENDS[backend]} {fault}" for backend, fault in faults.items()]
            return for_auto(gpus, faults)
        if not gpus:
            cause = f"it {faults[wanted]}" if faults else "this machine has no GPU with a driver for it"
            raise InputError(f"The device {BACKENDS[wanted]} cannot be used: {cause}")
        return picked(gpus)[:1]

    def _advance(self) -> None:
        while fault := self._objection(device := self._waiting.pop(0)):
            if self._is_named:
                raise InputError(f"The device {device.label} cannot be used: it {fault}")
            self.reasons.append(f"{device.label} {fault}")
        self.device = device

    def _objection(self, device: Device) -> str:
        if device.is_cpu:
            return ""
        if self._size and (fault := shortfall(device, self._size)):
            return fault
        verdicts = Verdicts(device, self._kernel_cache)
        if verdicts.fault and not self._is_named:
            return f"failed an earlier check: it {verdicts.fault}. Check Devices, or `spindrift doctor`, tries it again"
        # Whoever names a device that has failed may have mended it.
        due = [solver for solver, fault in verdicts.by_solver.items() if fault]
        for solver in due + [self._solver] * (self._solver not in verdicts.by_solver):
            self._checking(f"Checking {device.label}. Only the first time takes long")
            try:
                verdicts.try_again(solver, Caller(self._stop))
            except Mishap as error:
                return str(error)
        return verdicts.fault

    def run(self, prepare: Callable[[], Work], report: Callable[[Any], None] = lambda news: None) -> Any:
        """Do the work on the present device, and on each next until one finishes. `prepare` gives it for each try."""
        memory = self._size.gpu_memory if self._size else 0
        while True:
            caller, is_last = Caller(self._stop, report), not self._waiting
            try:
                return run_on(self.device, prepare(), caller, self._kernel_cache, memory=memory, is_last=is_last)
            except Unstable:
                if is_last:
                    raise
                self._give_way(DeviceError("gave numbers that are not finite"))
            except DeviceError as error:
                if is_last:
                    advice = ". Lower the resolution" * isinstance(error, OutOfMemory)
                    advice += ", or set the device to Auto" * (bool(advice) and not self.device.is_cpu)
                    raise SpindriftError(f"{self.device.label} {error}{advice}") from error
                self._give_way(error)

    def _give_way(self, error: DeviceError) -> None:
        failed = self.device
        self.reasons = [f"{failed.label} {error}"]
        if isinstance(error, OutOfMemory):
            # Another driver for the same GPU reports nearly the same memory, and would only run out again.
            self._waiting = [other for other in self._waiting if other.is_cpu or other.memory > 1.1 * failed.memory]
        self._advance()
