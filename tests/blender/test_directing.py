"""Directing the fluid, and open water, in Debian's Blender."""

from collections.abc import Callable, Iterator
from pathlib import Path

import pytest
from blender.remote import Blender, claims_in

pytestmark = [pytest.mark.blender, pytest.mark.slow]


@pytest.fixture(scope="module")
def blender(desktop: Callable[..., Blender]) -> Iterator[Blender]:
    with desktop("blender", "--background") as started:
        yield started


@pytest.mark.parametrize("claim", [*claims_in("directing"), *claims_in("open_water")])
def test_directing(blender: Blender, claim: str, tmp_path: Path) -> None:
    blender.call(claim, tmp_path)
