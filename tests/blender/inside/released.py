"""A file that release 0.1.0 saved in Blender 4.5, with four baked domains side by side."""

import shutil
from pathlib import Path

import bpy
from gas import middle, smoke
from studio import Surface, module, near, record, reopen, save

ARCHIVE = Path(__file__).parents[2] / "released" / "0.1.0.zip"


def _shows_everything() -> None:
    liquid, sph, gas, canvas = (bpy.data.objects[name].spindrift.domain for name in ("Liquid", "Sph", "Gas", "Canvas"))
    assert (liquid.liquid.whitewater, liquid.output.particles, liquid.walls.x_max) == (2, True, "OPEN")
    assert (sph.solver, sph.sph.pressure, gas.gas.buoyancy, canvas.resolution) == ("SPH", "IISPH", 0.25, 24)
    for x, domain in ((0, liquid), (2, sph)):
        near(Surface(domain.id_data, 3).centre, (x, 0, 0.625 - 9.81 / 2 * (2 / 24) ** 2), 0.01)
    near(middle(smoke(gas.id_data, 3)), (4, 0, 0.625), 0.05)
    (texture,) = module("addon.playback.sequences").textures(canvas.result.active_material)
    assert Path(bpy.path.abspath(texture.image.filepath)).is_file() and texture.image_user.frame_duration == 3


def test_a_released_file_opens_whole_survives_a_save_and_is_extended(folder: Path) -> None:
    shutil.unpack_archive(ARCHIVE, folder)
    reopen(folder / "shot.blend", "Liquid")
    _shows_everything()
    domain = reopen(save(folder / "shot.blend"), "Liquid")
    _shows_everything()
    bpy.context.view_layer.objects.active, domain.spindrift.domain.frame_end = domain, 4
    assert bpy.ops.spindrift.extend() == {"FINISHED"}
    assert record(Path(domain.spindrift.domain.bake_directory))["frames"] == [1, 2, 3, 4]
    near(Surface(domain, 4).centre[2], 0.625 - 9.81 / 2 * (3 / 24) ** 2, 0.01)
