"""The add-on in official Blenders. The claims themselves are in `inside`, where bpy can be imported."""

from pathlib import Path

import pytest
from blender.remote import Blender, claims_in, render_on_a_farm

pytestmark = [pytest.mark.blender, pytest.mark.slow]

SEA = "open_water.test_the_sea_is_one_closed_surface_to_the_horizon_with_the_waves_of_the_tank"
ON_OLDEST = (
    *claims_in("exporting"),
    *claims_in("released"),
    "scenes.test_playback_finds_negative_and_five_digit_frames",
    "cache.test_a_bake_follows_its_file_through_every_kind_of_save",
    "cache.test_odd_names_and_paths_work",
    "parts.test_each_part_shows_with_its_attributes_in_the_scenes_units",
    "parts.test_floating_objects_follow_the_bake_and_are_given_back",
    SEA,
    *claims_in("volumes"),
    *claims_in("farm"),
    "gas.test_a_gas_bake_follows_its_file_through_saves_and_odd_paths",
    "gas.test_a_plane_shows_its_ink_where_the_emitter_is",
)
MODULES = ("devices", "released", "exporting", "scenes", "cache", "parts", "liquids", "volumes", "gas", "fire", "farm")


@pytest.mark.parametrize("claim", [*(claim for module in MODULES for claim in claims_in(module)), SEA])
def test_in_5_2(blender_52: Blender, claim: str, tmp_path: Path) -> None:
    blender_52.call(claim, tmp_path)


@pytest.mark.parametrize("claim", ON_OLDEST)
def test_in_4_5(blender_45: Blender, claim: str, tmp_path: Path) -> None:
    blender_45.call(claim, tmp_path)


def test_a_file_baked_in_4_5_renders_without_the_addon(blender_45: Blender, tmp_path: Path) -> None:
    render_on_a_farm("4.5", tmp_path, scenes=blender_45.call("scenes.bake_and_save", tmp_path / "studio"))


def test_gas_point_clouds_and_floating_objects_render_without_the_addon(blender_52: Blender, tmp_path: Path) -> None:
    files = {module: blender_52.call(f"{module}.bake_and_save", tmp_path / module) for module in ("gas", "parts")}
    render_on_a_farm("5.2", tmp_path, **files)
