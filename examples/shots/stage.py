"""What the shots beside this file share: an empty scene, a floor, a camera, and baking and rendering. Needs the add-on.

    blender --background --python examples/shots/milk_ribbon.py -- FOLDER [FRAME ...]

FOLDER gets the .blend, its bake, and a picture of each FRAME.
"""

import itertools
import math
import sys
from pathlib import Path

import bpy
from mathutils import Matrix, Vector

# A key, a rim and one overhead: their places as the camera has them and their sizes, over its distance, and brightness.
_SOFTBOXES = (((-1.1, -0.7, 0.8), 0.7, 1.1, 5), ((1.3, 0.4, 0.5), 0.3, 1.2, 7), ((0, 0.3, 1.5), 1.2, 0.6, 3))


def clear(last_frame):
    for obj in list(bpy.context.scene.objects):
        bpy.data.objects.remove(obj)
    bpy.context.scene.frame_end = last_frame


def add(name, data):
    obj = bpy.data.objects.new(name, data)
    bpy.context.collection.objects.link(obj)
    return obj


def add_curve(name, points, radii=None, tilts=None):
    curve = bpy.data.curves.new(name, "CURVE")
    curve.dimensions, spline = "3D", curve.splines.new("NURBS")
    spline.points.add(len(points) - 1)
    for number, (point, place) in enumerate(zip(spline.points, points, strict=True)):
        point.co, point.radius, point.tilt = (*place, 1), radii[number] if radii else 1, tilts[number] if tilts else 0
    spline.use_endpoint_u, spline.order_u = True, 4
    return add(name, curve)


def paint(obj, colour, **inputs):
    material = bpy.data.materials.new(obj.name)
    material.use_nodes = True
    for name, value in {"Base_Color": (*colour, 1), **inputs}.items():
        material.node_tree.nodes["Principled BSDF"].inputs[name.replace("_", " ")].default_value = value
    obj.data.materials.append(material)


def add_crumb(material, grain, spacing):
    """Make a material look baked: rough, and with a grid of small holes at the height of its object's origin."""
    nodes, link = material.node_tree.nodes, material.node_tree.links.new
    kinds = ("TexCoord", "TexNoise", "TexVoronoi", "MapRange", "MixRGB", "Bump")
    place, noise, grid, hole, colour, bump = (nodes.new(f"ShaderNode{kind}") for kind in kinds)
    grid.inputs["Randomness"].default_value = 0
    for texture, size in ((noise, grain), (grid, spacing)):
        link(place.outputs["Object"], texture.inputs["Vector"])
        texture.inputs["Scale"].default_value = 1 / size
    hole.inputs["From Min"].default_value, hole.inputs["From Max"].default_value = 0.14, 0.06
    shader, bump.inputs["Distance"].default_value = nodes["Principled BSDF"], 0.4 * grain
    colour.inputs[1].default_value = shader.inputs["Base Color"].default_value
    colour.inputs[2].default_value = (0.12, 0.04, 0.01, 1)
    link(grid.outputs[0], hole.inputs[0])
    link(hole.outputs[0], colour.inputs[0])
    link(colour.outputs[0], shader.inputs["Base Color"])
    link(noise.outputs[0], bump.inputs["Height"])
    link(bump.outputs[0], shader.inputs["Normal"])


def select(*objects):
    """The first is the active one."""
    bpy.ops.object.select_all(action="DESELECT")
    for obj in objects:
        obj.select_set(True)
    bpy.context.view_layer.objects.active = objects[0]


def add_floor(height, colour, roughness=0.5):
    bpy.ops.mesh.primitive_plane_add(size=400, location=(0, 0, height))
    paint(bpy.context.object, colour, Roughness=roughness)
    return bpy.context.object


def add_glass(radius, height, wall=0.003, base=0.008, taper=0.85):
    """A tumbler that stands on the origin. Its mouth has that radius."""
    foot, lip = taper * radius, wall / 2
    outline = [(0, 0), (foot - lip, 0), (foot, lip), (radius, height - lip), (radius - lip, height)]
    outline += [(radius - wall, height - lip), (foot - wall, base + wall), (foot - 2 * wall, base), (0, base)]
    mesh = bpy.data.meshes.new("Glass")
    mesh.from_pydata([(x, 0, z) for x, z in outline], list(itertools.pairwise(range(len(outline)))), [])
    glass = add("Glass", mesh)
    screw = glass.modifiers.new("Screw", "SCREW")
    screw.steps = screw.render_steps = 96
    screw.use_merge_vertices, screw.merge_threshold, screw.use_normal_calculate = True, 1e-5, True
    glass.modifiers.new("Edges", "EDGE_SPLIT").split_angle = 0.5
    paint(glass, (1, 1, 1), Roughness=0, IOR=1.5, Transmission_Weight=1)
    glass.spindrift.role, glass.visible_shadow = "COLLIDER", False
    return glass


def add_softbox(place, target, size, strength):
    """A drink is lit from behind, by a card that shows only through it."""
    bpy.ops.mesh.primitive_plane_add(size=size, location=place)
    box = bpy.context.object
    box.rotation_euler = (Vector(target) - box.location).to_track_quat("Z", "Y").to_euler()
    paint(box, (0, 0, 0), Emission_Color=(1, 0.97, 0.92, 1), Emission_Strength=strength)
    box.visible_camera = box.visible_glossy = box.visible_shadow = False
    return box


def add_domain(low, high, resolution, preset):
    """A liquid's, between two corners."""
    low, high = Vector(low), Vector(high)
    bpy.ops.mesh.primitive_cube_add(size=1, location=(low + high) / 2, scale=high - low)
    domain = bpy.context.object
    domain.spindrift.role, domain.spindrift.domain.resolution = "DOMAIN", resolution
    bpy.ops.spindrift.liquid_preset(preset=preset)
    return domain


def add_spout(place, radius, velocity, keys=None):
    """`keys` are its places by frame."""
    bpy.ops.mesh.primitive_uv_sphere_add(radius=radius, location=place)
    spout = bpy.context.object
    spout.spindrift.role, spout.spindrift.emitter.mode, spout.spindrift.emitter.velocity = "EMITTER", "INFLOW", velocity
    for frame, spout.location in (keys or {}).items():
        spout.keyframe_insert("location", frame=frame)
    return spout


def stop_at(emitter, frame):
    for when, emitter.spindrift.emitter.enabled in ((1, True), (frame, False)):
        emitter.keyframe_insert("spindrift.emitter.enabled", frame=when)


def aim(obj, place, target):
    obj.location = place
    obj.rotation_euler = (Vector(target) - obj.location).to_track_quat("-Z", "Y").to_euler()
    return obj


def add_lens(place, target, lens):
    bpy.context.scene.camera = camera = aim(add("Camera", bpy.data.cameras.new("Camera")), place, target)
    camera.data.lens, camera.data.clip_start = lens, 0.01
    return camera


def add_studio(place, target, lens, colour, roughness=0.3):
    """A camera, a paper sweep from the floor up behind the target, and three softboxes."""
    scene, camera, target = bpy.context.scene, add_lens(place, target, lens), Vector(target)
    distance, turn = (camera.location - target).length, Matrix.Rotation(camera.rotation_euler.z, 3, "Z")
    camera.data.dof.use_dof, camera.data.dof.focus_distance, camera.data.dof.aperture_fstop = True, distance, 32
    bend = [(0.8 + math.sin(step * math.pi / 48), 1 - math.cos(step * math.pi / 48)) for step in range(25)]
    corners = [distance * turn @ Vector((x, y, z)) for y, z in [(-2, 0), *bend, (1.8, 2)] for x in (-4, 4)]
    mesh = bpy.data.meshes.new("Sweep")
    mesh.from_pydata(corners, [], [(n, n + 1, n + 3, n + 2) for n in range(0, len(corners) - 2, 2)])
    mesh.shade_smooth()
    sweep = add("Sweep", mesh)
    sweep.location.z = -1e-4
    paint(sweep, colour, Roughness=roughness, Specular_IOR_Level=0.15)
    for way, width, height, brightness in _SOFTBOXES:
        light = aim(
            add("Softbox", bpy.data.lights.new("Softbox", "AREA")), target + distance * turn @ Vector(way), target
        )
        light.data.shape, light.data.size, light.data.size_y = "RECTANGLE", width * distance, height * distance
        light.data.energy = math.pi * brightness * width * height * distance**2
    scene.world.node_tree.nodes["Background"].inputs["Color"].default_value = (0.25, 0.25, 0.25, 1)
    # It keeps a product's colours, which AgX would bleach.
    scene.view_settings.view_transform = "Khronos PBR Neutral"


def add_camera(place, target, lens=50, sky=(0.5, 0.55, 0.62), sun=2.5):
    """Out of doors."""
    scene = bpy.context.scene
    nodes, links = scene.world.node_tree.nodes, scene.world.node_tree.links
    # A sky with clouds, since liquid is seen by what it reflects.
    clouds, ramp = nodes.new("ShaderNodeTexNoise"), nodes.new("ShaderNodeValToRGB")
    clouds.inputs["Scale"].default_value = 1.5
    for stop, place_on_ramp, gain in zip(ramp.color_ramp.elements, (0.42, 0.68), (0.35, 4), strict=True):
        stop.position, stop.color = place_on_ramp, (*(gain * part for part in sky), 1)
    links.new(clouds.outputs[0], ramp.inputs[0])
    links.new(ramp.outputs[0], nodes["Background"].inputs["Color"])
    light = add("Sun", bpy.data.lights.new("Sun", "SUN"))
    light.rotation_euler, light.data.energy, light.data.angle = (0.8, 0.3, -0.9), sun, math.radians(15)
    return add_lens(place, target, lens)


def arguments():
    return sys.argv[sys.argv.index("--") + 1 :]


def bake_and_render(domain, name, size=(640, 480), samples=48):
    folder, *frames = arguments()
    scene, folder = bpy.context.scene, Path(folder).resolve()
    folder.mkdir(parents=True, exist_ok=True)
    scene.render.engine, scene.render.resolution_x, scene.render.resolution_y = "CYCLES", *size
    scene.cycles.samples, scene.cycles.use_denoising = samples, False
    bpy.ops.wm.save_as_mainfile(filepath=str(folder / f"{name}.blend"))
    select(domain)
    bpy.ops.spindrift.bake()
    bpy.ops.wm.save_mainfile()
    for frame in map(int, frames):
        scene.frame_set(frame)
        scene.render.filepath = str(folder / f"{name}_{frame:04}.png")
        bpy.ops.render.render(write_still=True)
