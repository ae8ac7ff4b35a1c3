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
)


@pytest.mark.parametrize("claim", [*claims_in("exporting"), *claims_in("scenes"), *claims_in("cache")])
def test_in_5_2(blender_52: Blender, claim: str, tmp_path: Path) -> None:
    blender_52.call(claim, tmp_path)


@pytest.mark.parametrize("claim", ON_OLDEST)
def test_in_4_5(blender_45: Blender, claim: str, tmp_path: Path) -> None:
    blender_45.call(claim, tmp_path)


def render_on_a_farm(version: str, path: str, folder: Path) -> None:
    moved = Path(path).parent.rename(folder / "farm") / Path(path).name
    with Blender([*blenders.official_python(version), SERVER], folder / "home") as bare:
        bare.call("scenes.render_without_the_addon", moved)


def test_the_shipped_zip_bakes_a_file_that_renders_without_it(blender_52: Blender, tmp_path: Path) -> None:
    render_on_a_farm("5.2", blender_52.call("scenes.bake_and_save", tmp_path / "studio", True, timeout=900), tmp_path)


def test_a_file_baked_in_4_5_renders_without_the_addon(blender_45: Blender, tmp_path: Path) -> None:
    render_on_a_farm("4.5", blender_45.call("scenes.bake_and_save", tmp_path / "studio", False), tmp_path)
