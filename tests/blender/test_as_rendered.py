"""That the fluid meets what a render shows, and that an export harms nothing. The claims themselves are in `inside`."""

from collections.abc import Callable, Iterator
from pathlib import Path

import pytest
from blender.remote import Blender, claims_in

pytestmark = [pytest.mark.blender, pytest.mark.slow]


@pytest.fixture(scope="module")
def blender(desktop: Callable[..., Blender]) -> Iterator[Blender]:
    with desktop("blender", "--background") as started:
        yield started


@pytest.mark.parametrize("claim", [*claims_in("as_rendered"), *claims_in("unharmed")])
def test_in_desktop(blender: Blender, claim: str, tmp_path: Path) -> None:
    blender.call(claim, tmp_path)


@pytest.mark.parametrize(
    "claim", ["test_modifiers_have_their_render_levels_and_switches", "test_an_override_keeps_its_role_and_settings"]
)
def test_in_5_2(blender_52: Blender, claim: str, tmp_path: Path) -> None:
    """Blender 5 updates node trees and compares overrides in ways of its own."""
    blender_52.call(f"as_rendered.{claim}", tmp_path)
