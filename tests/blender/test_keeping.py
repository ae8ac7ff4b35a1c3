"""Old bakes, and noticing changes. The claims themselves are in `inside`."""

from collections.abc import Callable, Iterator
from pathlib import Path

import pytest
from blender.remote import Blender, claims_in

pytestmark = [pytest.mark.blender, pytest.mark.slow]


@pytest.fixture(scope="module")
def blender(desktop: Callable[..., Blender]) -> Iterator[Blender]:
    with desktop("blender", "--background") as started:
        yield started


@pytest.mark.parametrize("claim", [*claims_in("keeping"), *claims_in("noticing")])
def test_in_the_desktop_blender(blender: Blender, claim: str, tmp_path: Path) -> None:
    blender.call(claim, tmp_path)
