"""Every device of this machine: whether it is right, how fast it is, or why it is passed over."""

import platform
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from threading import Event

import numpy as np

from .. import __version__
from ..errors import DeviceError, InputError
from ..runtime import libraries
from ..runtime.drivers import BACKENDS, Device, cpu
from ..runtime.isolation import Caller
from ..runtime.running import run_on
from ..runtime.startup import QUADRANTS_VERSION, check_cache
from ..scene.limits import format_bytes
from . import choice, trial
from .verdicts import Verdicts

_SOLVERS = ("flip", "gas", "sph")


@dataclass(frozen=True)
class Finding:
    subject: str
    verdict: str
    details: str = ""
    is_right: bool | None = None
    """None for what was not tried."""
    gpu: str = ""
    """The name by which it can be picked."""

    def __str__(self) -> str:
        return f"{self.subject}: {self.verdict}" + f"\n    {self.details}" * bool(self.details)


def examine(kernel_cache: Path | None, stop: Event) -> Iterator[Finding]:
    """Each as soon as it is known. Every trial is run anew, and its verdict replaces the remembered one."""
    versions = f"Python {platform.python_version()}, NumPy {np.__version__}"
    versions += f", Quadrants {'.'.join(map(str, QUADRANTS_VERSION))}"
    yield Finding(f"Spindrift {__version__}", platform.platform(), versions)
    check_cache(kernel_cache)
    gpus, faults = choice.find_gpus(BACKENDS, stop)
    on_cpu, cpu_pace = _examine(cpu(), 0.0, kernel_cache, stop)
    yield on_cpu
    right = []
    for gpu in gpus:
        finding = _examine(gpu, cpu_pace, kernel_cache, stop)[0]
        right += [gpu] * bool(finding.is_right)
        yield finding
    for backend, title in BACKENDS.items():
        if backend in faults:
            yield Finding(title, f"passed over: it {faults[backend]}", is_right=False)
        elif libraries.exists_on(backend, sys.platform) and all(gpu.backend != backend for gpu in gpus):
            yield Finding(title, "its driver finds no GPU" if libraries.load(backend) else "no driver is installed")
    try:
        taken = next(device for device in choice.for_auto(gpus, faults) if device.is_cpu or device in right)
        yield Finding("Auto", f"takes {taken.label}")
    except InputError as error:
        yield Finding("Auto", str(error), is_right=False)


def _examine(device: Device, cpu_pace: float, kernel_cache: Path | None, stop: Event) -> tuple[Finding, float]:
    """Also returns its particle steps a second."""
    facts, name = details(device), "" if device.is_cpu else device.name
    if device.kind == "software":
        return Finding(device.label, "passed over: it is software on the CPU, and no GPU", facts), 0.0
    verdicts = Verdicts(device, kernel_cache)
    try:
        for solver in _SOLVERS:
            verdicts.try_again(solver, Caller(stop))
            if verdicts.by_solver[solver]:
                raise DeviceError(verdicts.by_solver[solver])
    except DeviceError as error:
        verdict = f"it {error}" if device.is_cpu else f"passed over: it {error}"
        return Finding(device.label, verdict, facts, False, name), 0.0
    try:
        pace = run_on(device, trial.pace, Caller(stop), kernel_cache)
    except DeviceError as error:
        return Finding(device.label, f"right, but while it was timed it {error}", facts, True, name), 0.0
    speed = f"{pace / 1e6:.3g} million particle steps a second"
    speed = f"{pace / cpu_pace:.3g} times as fast as the CPU, {speed}" if cpu_pace else speed
    return Finding(device.label, f"right, {speed}", facts, True, name), pace


def details(device: Device) -> str:
    if device.is_cpu:
        return f"{platform.processor() or platform.machine()}, {format_bytes(device.memory)} of memory"
    capability = [f"compute capability {device.capability / 10:.1f}"] * bool(device.capability)
    memory = f"{format_bytes(device.free_memory)} of {format_bytes(device.memory)} free"
    return ", ".join([device.kind, *capability, f"driver {device.driver}", memory])
