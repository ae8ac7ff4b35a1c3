"""Built zips, and Blenders that have them installed. A Blender that is missing fails the tests that need it."""

import os
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

import blenders
import build_extension
import pytest
from blender.remote import SERVER, Blender


@pytest.fixture(scope="session", autouse=True)
def shared_kernel_cache(tmp_path_factory: pytest.TempPathFactory) -> Iterator[None]:
    with pytest.MonkeyPatch.context() as patch:
        if "SPINDRIFT_KERNEL_CACHE" not in os.environ:
            patch.setenv("SPINDRIFT_KERNEL_CACHE", str(tmp_path_factory.mktemp("kernels")))
        yield


@pytest.fixture(scope="session")
def shipped_zip(tmp_path_factory: pytest.TempPathFactory) -> Path:
    return build_extension.build("linux-x64", tmp_path_factory.mktemp("shipped"))


@pytest.fixture(scope="session")
def desktop_zip(tmp_path_factory: pytest.TempPathFactory) -> Path:
    platform = "linux-arm64" if blenders.EMULATED else "linux-x64"
    return build_extension.build(platform, tmp_path_factory.mktemp("desktop"), min_blender="4.3.0")


def _official(version: str, archive: Path, home: Path) -> Iterator[Blender]:
    with Blender([*blenders.official_python(version), SERVER], home) as blender:
        blender.call("studio.install", archive, sys.executable)
        yield blender


@pytest.fixture(scope="session")
def blender_52(shipped_zip: Path, tmp_path_factory: pytest.TempPathFactory) -> Iterator[Blender]:
    yield from _official("5.2", shipped_zip, tmp_path_factory.mktemp("home"))


@pytest.fixture(scope="session")
def blender_45(shipped_zip: Path, tmp_path_factory: pytest.TempPathFactory) -> Iterator[Blender]:
    yield from _official("4.5", shipped_zip, tmp_path_factory.mktemp("home"))


@pytest.fixture(scope="session")
def desktop(desktop_zip: Path, tmp_path_factory: pytest.TempPathFactory) -> Callable[..., Blender]:
    """Starts Debian's Blender with the add-on, which bakes with the bundled wheels. Takes the words before --python."""
    home = tmp_path_factory.mktemp("home")

    def start(*command: str) -> Blender:
        return Blender([*blenders.inside("desktop"), *command, "--python", SERVER], home)

    with start("blender", "--background") as blender:
        blender.call("studio.install", desktop_zip, "")
    return start
