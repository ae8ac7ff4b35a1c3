"""Liquid bakes that use the rest of the solver, and bakes that are made from other bakes."""

import os
import subprocess
import tomllib
from pathlib import Path

import bpy
import numpy as np
from exporting import Exported, force_field
from parts import pose, values
from studio import Surface, bake, cube, falling_block, module, near, preferences, record, refused, reset, tank


def test_sph_particles_carry_their_colour_and_feel_the_wind(folder: Path) -> None:
    domain, wind = falling_block(), force_field("Wind", "WIND")
    options, bpy.data.objects["Water"].spindrift.emitter.color = domain.spindrift.domain, (1, 0.5, 0)
    options.solver, options.display, options.output.boundary = "SPH", "PARTICLES", True
    options.output.surface, options.sph.free_surface = False, "SHEPARD"
    cube("Rock", "COLLIDER", (0, 0, 0.1), (0.2, 0.2, 0.2))
    wind.rotation_euler.y, wind.field.strength, wind.field.flow = np.pi / 2, 6, 0
    bake(domain)
    near(values(options.result, "velocity", 3).mean(axis=0), np.array([6, 0, -9.81]) / 12, 0.1)
    near(values(options.result, "Color", 3) - (1, 0.5, 0, 1), 0, 1e-3)
    assert len(values(bpy.data.objects["Tank Boundary"], "position"))


def test_a_bake_is_extended_continued_and_rebuilt_and_none_is_lost(folder: Path) -> None:
    def changes() -> set[str]:
        bpy.context.view_layer.update()
        return module("addon.bakes.status").of_bake(bpy.context, domain).changes

    def shown() -> Path:
        return Path(options.bake_directory)

    domain, crate = falling_block(), cube("Crate", "COLLIDER", (0.37, 0, 0.8), (0.15, 0.15, 0.15))
    options, crate.spindrift.collider.floating = domain.spindrift.domain, True
    options.cache_directory, options.output.particles, options.output.checkpoints = str(folder), True, 1
    second_frame = (bake(domain) / "surface_0002.ply").stat().st_ino
    assert not bpy.ops.spindrift.extend.poll()

    options.frame_end = 5
    assert changes() == {"last_frame"}
    bpy.ops.spindrift.extend()
    assert not changes() and (shown() / "surface_0002.ply").stat().st_ino == second_frame
    near([Surface(domain, 5).centre[2] - 0.7, pose(crate, 5)[2, 3] - 0.8], -9.81 / 2 / 36, 0.02)

    bpy.context.scene.gravity = (0, 0, 0)
    with refused("no checkpoint at frame 0"):
        bpy.ops.spindrift.continue_from(frame=0)
    bpy.ops.spindrift.continue_from(frame=3)
    speeds = [-np.median(Surface(domain, frame).velocity[:, 2]) for frame in (4, 5)]
    assert 0.5 < speeds[0] < 0.9 and abs(speeds[1] - speeds[0]) < 0.01, speeds
    afloat, continued = pose(crate, 5), shown()

    options.output.speed, options.liquid.whitewater = True, 1
    assert changes() == {"finish"}
    module("addon.bakes.baking").rebuild(bpy.context.scene, bpy.context.view_layer, domain)
    bpy.ops.spindrift.cancel()
    assert shown() == continued and record(continued)["frames"] == [1, 2, 3, 4, 5]
    bpy.ops.spindrift.rebuild()
    near(np.median(values(options.result, "speed", 5)), speeds[1], 0.05)
    near(pose(crate, 5), afloat, 1e-6)
    assert not changes() and options.whitewater and [path for path in folder.iterdir() if path.is_dir()] == [shown()]


def test_an_exported_job_bakes_on_the_command_line_and_is_attached(folder: Path) -> None:
    domain = tank()
    with refused("no emitter"):
        bpy.ops.spindrift.export_job(directory=str(folder))
    cube("Water", "EMITTER", (0, 0, 0.7), (0.4, 0.4, 0.4))
    bpy.ops.spindrift.export_job(directory=str(folder / "here"))
    farm = (folder / "here").rename(folder / "farm")
    assert [path.name for path in folder.iterdir()] == ["farm"] and not domain.spindrift.domain.bake_directory
    environment = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}
    environment["PYTHONPATH"] = module("solver").__path__[0].removesuffix("solver")
    command = [preferences().solver_python, "-m", "solver", "bake", "job/scene.json", "-o", "."]
    subprocess.run([*command, "--quiet"], cwd=farm, env=environment, stdin=subprocess.DEVNULL, check=True)
    bpy.ops.spindrift.attach(directory=str(farm))
    near(Surface(domain, 3).centre, (0, 0, 0.7 - 9.81 / 2 / 144), 0.03)
    bpy.ops.spindrift.free()
    assert record(farm)["frames"] == [1, 2, 3]


def test_a_liquid_preset_sets_the_physics_and_the_material(folder: Path) -> None:
    domain = falling_block()
    module("addon.playback.result").ensure(domain)
    others = (("TOOTHPASTE", 50), ("SAND", 0), ("MOLTEN_METAL", 0.002), ("BEER", 0.0016))
    for name, viscosity in (*others, ("LAVA", 1000), ("HONEY", 10), ("PAINT", 0.5), ("OIL", 0.08), ("WATER", 0.001)):
        bpy.ops.spindrift.liquid_preset(preset=name)
        assert Exported(domain, folder).job["liquid"]["viscosity"] == viscosity
        assert domain.spindrift.domain.result.active_material.name.endswith(name.replace("_", " ").title())


def test_a_preset_leaves_sph_only_for_what_sph_lacks(folder: Path) -> None:
    domain, emitter = falling_block(), bpy.data.objects["Water"]
    options, operators = domain.spindrift.domain, bpy.ops.spindrift
    for active, choose in ((domain, operators.liquid_preset), (emitter, operators.emitter_preset)):
        bpy.context.view_layer.objects.active = active
        for name, solver in (("KETCHUP", "FLIP"), ("BLOOD", "FLIP"), ("WAX", "FLIP"), ("HONEY", "SPH"), ("OIL", "SPH")):
            options.solver = "SPH"
            choose(preset=name)
            assert options.solver == solver, (active.name, name)


def test_the_scene_presets_are_the_examples(folder: Path) -> None:
    for name, scene in module("addon.presets.example_scenes").SCENES.items():
        example = Path(__file__).parents[3] / "examples" / f"{name.lower()}.toml"
        assert scene == tomllib.loads(example.read_text("utf-8")), (
            f"copy {example.name} to addon/presets/example_scenes.py"
        )
        reset(str(folder))
        bpy.context.scene.unit_settings.scale_length = 0.1
        bpy.ops.spindrift.quick_scene(preset=name)
        domain = bpy.context.view_layer.objects.active
        assert domain.spindrift.domain.frame_end == scene["frames"][1]
        domain.spindrift.domain.frame_end = 3
        exported, survey = Exported(domain, folder), module("addon.bakes.status").survey(bpy.context, domain)
        assert not (exported.warnings or survey.warnings or survey.errors), (exported.warnings, survey)
        assert exported.job["domain"]["solver"] == "sph" and scene["liquid"].items() <= exported.job["liquid"].items()
        for setting in ("min", "max", "resolution", "time_scale"):
            near(exported.job["domain"][setting], scene["domain"].get(setting, 1), 1e-6)
        for table in (*scene["emitter"], *scene.get("collider", ())):
            middle = table["sphere"]["center"] if "sphere" in table else np.mean(list(table["box"].values()), axis=0)
            near(exported.middle(table["name"], 1), middle, 1e-5)
            near(exported.tables[table["name"]].get("velocity", 0), table.get("velocity", 0), 1e-6)
            assert len(exported.samples(table["name"])) == (3 if "keys" in table else 1)


def test_an_emitters_own_liquid_has_its_material_and_counts_as_a_change(folder: Path) -> None:
    domain, oil = falling_block(2), cube("Oil", "EMITTER", (0, 0, 0.2), (0.4, 0.4, 0.3))
    bpy.context.view_layer.objects.active = oil
    bpy.ops.spindrift.emitter_preset(preset="OIL")
    bake(domain)
    options = domain.spindrift.domain

    def heights() -> dict[str, float]:
        shown = options.result.evaluated_get(bpy.context.evaluated_depsgraph_get())
        return {shown.material_slots[face.material_index].name: face.center.z for face in shown.data.polygons}

    assert heights()["Spindrift Oil"] < 0.4 < heights()["Spindrift Water"] and not options.is_outdated
    oil.spindrift.emitter.liquid_material = None
    assert set(heights()) == {"Spindrift Water"} and not options.is_outdated
    oil.spindrift.emitter.liquid.density = 800
    assert options.is_outdated and Exported(domain, folder).tables["Oil"]["liquid"]["density"] == 800
    options.solver, oil.spindrift.emitter.liquid.yield_stress = "SPH", 100
    own = Exported(domain, folder).tables["Oil"]["liquid"]
    assert own["density"] == 800 and not own.get("yield_stress")


def test_an_own_liquid_needs_a_domain_and_takes_its_place_in_a_fill_whatever_their_names(folder: Path) -> None:
    bpy.context.view_layer.objects.active = oil = cube("Oil", "EMITTER", (0, 0, 0.2), (0.4, 0.4, 0.3))
    with refused("liquid domain round the emitter first"):
        bpy.ops.spindrift.emitter_preset(preset="OIL")
    domain = falling_block(2)
    cube("Bath", "EMITTER", (0, 0, 0.2), (0.6, 0.6, 0.4))
    bpy.context.view_layer.objects.active = oil
    bpy.ops.spindrift.emitter_preset(preset="OIL")
    assert Exported(domain, folder).job["emitter"][0]["name"] == "Oil"


def test_with_a_real_size_a_liquid_has_the_colours_of_the_small_scene(folder: Path) -> None:
    domain = falling_block()
    domain.spindrift.domain.liquid.real_size = 0.1
    bpy.ops.spindrift.liquid_preset(preset="HONEY")
    depth = next(
        node for node in domain.spindrift.domain.liquid_material.node_tree.nodes if node.label == "Colour Depth"
    )
    real = module("solver.scene.liquid_presets").find_liquid("honey").look.depth
    near(depth.outputs[0].default_value / max(domain.dimensions), real / 0.1, 1e-5)


def test_a_wet_map_shows_where_the_liquid_has_been_and_darkens_a_material(folder: Path) -> None:
    def wet_places(frame: int) -> np.ndarray:
        return values(table, "position", frame)[values(table, "wet", frame) > 0.5]

    domain, table = falling_block(6), cube("Table", "COLLIDER", (0, 0, 0.3), (4, 4, 0.1))
    options, table.spindrift.collider.wet_map = domain.spindrift.domain, True
    table.data.materials.append(material := bpy.data.materials.new("Wood"))
    material.use_nodes = True
    for _ in range(2):
        bake(domain)
        bpy.context.view_layer.update()
        assert len(table.modifiers) == 1 and not options.is_outdated
    wet = wet_places(6)
    near(wet[:, 2], 0.05, 1e-4)
    assert 0.15 < np.abs(wet[:, :2]).max() < 0.6

    bpy.context.view_layer.objects.active = table
    bpy.ops.spindrift.darken_wet()
    assert material.node_tree.nodes["Principled BSDF"].inputs["Base Color"].links[0].from_node.type == "GROUP"
    bpy.context.view_layer.objects.active = domain
    bpy.ops.spindrift.free()
    assert len(table.evaluated_get(bpy.context.evaluated_depsgraph_get()).data.vertices) == 8
