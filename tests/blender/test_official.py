"""The add-on in official Blenders. The claims themselves are in `inside`, where bpy can be imported."""

from pathlib import Path

import blenders
import pytest
from blender.remote import SERVER, Blender, claims_in

pytestmark = [pytest.mark.blender, pytest.mark.slow]

ON_OLDEST = (
    *claims_in("exporting"),
    "scenes.test_playback_finds_negative_and_five_digit_frames",
    "cache.test_a_bake_follows_its_file_through_every_kind_of_save",
    "cache.test_odd_names_and_paths_work",
    *claims_in("volumes"),
    "gas.test_a_gas_bake_follows_its_file_through_saves_and_odd_paths",
    "gas.test_a_plane_shows_its_ink_where_the_emitter_is",
)
MODULES = ("exporting", "scenes", "cache", "volumes", "gas")


@pytest.mark.parametrize("claim", [claim for module in MODULES for claim in claims_in(module)])
def test_in_5_2(blender_52: Blender, claim: str, tmp_path: Path) -> None:
    blender_52.call(claim, tmp_path)


@pytest.mark.parametrize("claim", ON_OLDEST)
def test_in_4_5(blender_45: Blender, claim: str, tmp_path: Path) -> None:
    blender_45.call(claim, tmp_path)


def render_on_a_farm(version: str, path: str, folder: Path, module: str = "scenes") -> None:
    moved = Path(path).parent.rename(folder / "farm") / Path(path).name
    with Blender([*blenders.official_python(version), SERVER], folder / "home") as bare:
        bare.call(f"{module}.render_without_the_addon", moved)


def test_the_shipped_zip_bakes_a_file_that_renders_without_it(blender_52: Blender, tmp_path: Path) -> None:
    render_on_a_farm("5.2", blender_52.call("scenes.bake_and_save", tmp_path / "studio", True, timeout=900), tmp_path)


def test_a_file_baked_in_4_5_renders_without_the_addon(blender_45: Blender, tmp_path: Path) -> None:
    render_on_a_farm("4.5", blender_45.call("scenes.bake_and_save", tmp_path / "studio", False), tmp_path)


def test_a_gas_bake_renders_without_the_addon(blender_52: Blender, tmp_path: Path) -> None:
    render_on_a_farm("5.2", blender_52.call("gas.bake_and_save", tmp_path / "studio"), tmp_path, "gas")
