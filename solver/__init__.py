"""Spindrift's solvers, scene files and bake folders. The public names are those of api.py.

They are loaded on first use, since Blender imports this package too, and must load neither kernels nor threads.
"""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"
__all__ = [
    "BakeRecord",
    "Frame",
    "InputError",
    "Points",
    "Scene",
    "Simulation",
    "SpindriftError",
    "SpindriftWarning",
    "Volume",
    "bake",
    "loop",
    "parse_scene",
    "read_scene",
    "retime",
]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(".api", __name__), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
