"""Opening a bake in order to draw it."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from ..devices import local
from ..runtime import float_mode, startup

if TYPE_CHECKING:
    from ..pictures.shot import Shot


@contextmanager
def viewing(path: Path, look: dict[str, object] | None = None, kernel_cache: Path | None = None) -> Iterator["Shot"]:
    """On the device that this process has started, or else on the CPU. `look` replaces settings, as `--set` does."""
    with float_mode.of_solver():
        device = startup.started.label if startup.started else local.start("cpu", kernel_cache)
        with local.working_on(device):
            from ..pictures.shot import Shot

            yield Shot(path, look)
