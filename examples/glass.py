"""Pours water into a glass with 2 mm walls, and renders it with Cycles. Needs the add-on.

    blender --background --python examples/glass.py -- FOLDER [RESOLUTION] [SAMPLES]

FOLDER gets glass.blend, its bake and glass.png.
"""

import math
import sys
from pathlib import Path

import bpy
from mathutils import Vector

RADIUS, HEIGHT, WALL, BASE = 0.04, 0.11, 0.002, 0.006


def add_material(obj, **inputs):
    material = bpy.data.materials.new(obj.name)
    material.use_nodes = True
    for name, value in inputs.items():
        material.node_tree.nodes["Principled BSDF"].inputs[name.replace("_", " ")].default_value = value
    obj.data.materials.append(material)
    return material


def add_glass():
    """A profile spun by the Screw modifier: an ordinary model, which is the collider as it is."""
    inner = RADIUS - WALL
    profile = [(0, 0), (RADIUS, 0), (RADIUS, HEIGHT), (inner, HEIGHT), (inner, BASE), (0, BASE)]
    mesh = bpy.data.meshes.new("Glass")
    mesh.from_pydata([(radius, 0, height + 1e-4) for radius, height in profile], [(n, n + 1) for n in range(5)], [])
    glass = bpy.data.objects.new("Glass", mesh)
    bpy.context.collection.objects.link(glass)
    screw = glass.modifiers.new("Screw", "SCREW")
    screw.steps = screw.render_steps = 96
    screw.use_merge_vertices, screw.merge_threshold, screw.use_normal_calculate = True, 1e-5, True
    screw.use_normal_flip = True
    glass.modifiers.new("Sharp edges", "EDGE_SPLIT")
    add_material(glass, Base_Color=(1, 1, 1, 1), Transmission_Weight=1, Roughness=0, IOR=1.5)
    glass.spindrift.role = "COLLIDER"


def add_pour(resolution):
    bpy.ops.mesh.primitive_uv_sphere_add(radius=0.0075, location=(-0.04, 0, 0.175))
    bpy.context.object.spindrift.role = "EMITTER"
    emitter = bpy.context.object.spindrift.emitter
    emitter.mode, emitter.velocity = "INFLOW", (0.3, 0, -0.6)

    bpy.ops.mesh.primitive_cube_add(size=1, location=(0, 0, 0.095), scale=(0.11, 0.11, 0.19))
    bpy.context.object.spindrift.role = "DOMAIN"
    domain = bpy.context.object.spindrift.domain
    domain.resolution, domain.frame_start, domain.frame_end = resolution, 1, 54
    return bpy.context.object


def add_studio(scene):
    bpy.ops.mesh.primitive_plane_add(size=4)
    tree = add_material(bpy.context.object, Roughness=0.5).node_tree
    tiles = tree.nodes.new("ShaderNodeTexChecker")
    tiles.inputs["Scale"].default_value = 100
    tiles.inputs["Color1"].default_value, tiles.inputs["Color2"].default_value = (
        (0.55, 0.45, 0.32, 1),
        (0.06, 0.1, 0.15, 1),
    )
    tree.links.new(tiles.outputs["Color"], tree.nodes["Principled BSDF"].inputs["Base Color"])
    scene.world.node_tree.nodes["Background"].inputs["Color"].default_value = (0.9, 0.95, 1, 1)
    bpy.ops.object.light_add(type="SUN", rotation=(0.7, 0.4, 2.4))
    bpy.context.object.data.energy, bpy.context.object.data.angle = 1.5, math.radians(20)

    bpy.ops.object.camera_add(location=(0.04, -0.3, 0.18))
    scene.camera = camera = bpy.context.object
    camera.rotation_euler = (Vector((0, 0, 0.068)) - camera.location).to_track_quat("-Z", "Y").to_euler()
    camera.data.lens, camera.data.clip_start = 68, 0.01


def main(folder, resolution="64", samples="64"):
    scene, folder = bpy.context.scene, Path(folder).resolve()
    folder.mkdir(parents=True, exist_ok=True)
    for obj in list(scene.objects):
        bpy.data.objects.remove(obj)
    add_glass()
    add_studio(scene)
    domain = add_pour(int(resolution)).spindrift.domain
    domain.cache_directory = str(folder)
    bpy.ops.spindrift.bake()

    scene.frame_set(domain.frame_end)
    scene.render.engine, scene.render.filepath = "CYCLES", str(folder / "glass.png")
    scene.render.resolution_x, scene.render.resolution_y = 480, 600
    scene.cycles.samples, scene.cycles.use_denoising = int(samples), False
    bpy.ops.wm.save_as_mainfile(filepath=str(folder / "glass.blend"))
    bpy.ops.render.render(write_still=True)


if __name__ == "__main__":
    main(*sys.argv[sys.argv.index("--") + 1 :])
