"""Presets of fire, an artist's own, up-res and flipbooks."""

import json
from pathlib import Path
from typing import Any

import bpy
from studio import bake, cube, module, near, record, refused, reset, save


def quick_fire(preset: str = "CAMPFIRE") -> Any:
    bpy.context.view_layer.update()
    bpy.ops.spindrift.quick_gas(preset=preset)
    return bpy.context.view_layer.objects.active


def small_torch(frames: int) -> Any:
    options = (domain := quick_fire("TORCH")).spindrift.domain
    options.resolution, options.frame_end, options.device, options.preroll = 16, frames, "CPU", 0
    return domain


def test_quick_fire_suits_a_wick_and_a_word(folder: Path) -> None:
    bpy.ops.mesh.primitive_cylinder_add(radius=0.002, depth=0.01)
    options = (domain := quick_fire()).spindrift.domain
    assert options.preset_label == "Candle" and options.gas.turbulence == 0
    assert 0.015 < options.gas.flame_height < 0.6 * domain.dimensions.z
    reset(str(folder))
    bpy.ops.object.text_add(rotation=(1.5708, 0, 0))
    bpy.context.object.data.body, bpy.context.object.data.extrude = "FIRE", 0.02
    options = quick_fire().spindrift.domain
    assert options.preset_label == "Burning Object" and 0.08 < options.gas.flame_height < 0.2, options.gas.flame_height


def test_a_saved_preset_comes_back_at_another_size(folder: Path) -> None:
    options, name = quick_fire("ROCKET").spindrift.domain, 'My "jet" /..\\ é'
    options.gas.flame_height, options.gas_material.node_tree.nodes["glow"].outputs[0].default_value = 3.0, 77
    bpy.ops.spindrift.save_preset(name=name)
    with refused("already", "Replace"):
        bpy.ops.spindrift.save_preset(name=name)
    bpy.ops.spindrift.save_preset(name=name, replace=True)
    with refused("'torch' already"):
        bpy.ops.spindrift.save_preset(name="torch", replace=True)
    library = module("addon.presets.gas")
    own = library.named(name)
    reset(str(folder))
    (nozzle := cube("Nozzle", size=(2, 2, 2))).select_set(True)
    options = quick_fire(own).spindrift.domain
    near(options.gas.flame_height, 6.0, 0.4)
    assert options.preset_label == name and options.gas_material.node_tree.nodes["glow"].outputs[0].default_value == 77
    assert nozzle.spindrift.emitter.velocity[2] < -50 and nozzle.spindrift.emitter.velocity_space == "LOCAL"
    for path in (files := list(library.own_folder().iterdir())):
        path.unlink()
    library.forget()
    assert sorted(path.suffix for path in files) == [".png", ".toml"]


def test_an_upres_is_finer_and_its_original_stays(folder: Path) -> None:
    domain = small_torch(3)
    save(folder / "shot.blend")
    store, coarse = module("addon.bakes.store"), bake(domain)
    bpy.ops.spindrift.upres()
    fine = record(store.current(domain))
    assert (fine["settings"]["domain"]["resolution"], fine["frames"]) == (32, [1, 2, 3])
    assert not module("addon.bakes.status").of_bake(bpy.context, domain, wait=True).is_outdated
    save(folder / "shot.blend")
    bpy.ops.spindrift.show_original()
    assert store.current(domain) == coarse and record(coarse)["frames"] == [1, 2, 3]


def test_a_flipbook_takes_its_look_from_the_material(folder: Path) -> None:
    bake(domain := small_torch(4))
    lights = []
    for glow in (5, 10):
        domain.spindrift.domain.gas_material.node_tree.nodes["glow"].outputs[0].default_value = glow
        bpy.ops.spindrift.flipbook(filepath=str(folder / "sheet"), size=16, timing="ONCE")
        lights.append(json.loads((folder / "sheet_flipbook.json").read_text())["emission_scale"])
    near(lights[1] / lights[0], 2, 0.01)
    assert tuple(bpy.data.images.load(str(folder / "sheet.png")).size) == (32, 32)
    with refused("need 64 frames"):
        bpy.ops.spindrift.flipbook(filepath=str(folder / "sheet"), grid=(8, 8), timing="ONCE")
