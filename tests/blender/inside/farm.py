"""A baked shot that is packed, or moved and repaired, shows all that it showed at home."""

import os
import shutil
from pathlib import Path
from typing import Any
from unittest.mock import patch

import bpy
import numpy as np
from gas import as_gas, bake_at, puff, shows_smoke_at, still_puff
from mathutils import Matrix
from parts import pretend_to_bake
from studio import (
    EXTENSION,
    Surface,
    bake,
    cube,
    falling_block,
    front_camera,
    module,
    near,
    plane,
    refused,
    render,
    reopen,
    reset,
    save,
    tank,
)

SPOTS = {
    "liquid": (0, 0.5),
    "whitewater": (0, 0.15),
    "floating": (-0.4, 0.5),
    "smoke": (0.35, 0.2),
    "ink": (0.35, 0.8),
    "texture": (-0.35, 0.15),
    "library": (-0.35, 0.85),
}
"""Where the front camera sees each thing at frame 2, as x and z."""


def _poster(name: str, image_path: Path, colour: tuple[int, ...]) -> Any:
    """A plane that glows with an image file."""
    image_path.parent.mkdir(parents=True, exist_ok=True)
    module("solver.cache.png").write_png(image_path, np.full((2, 2, 4), (*colour, 255), np.uint8))
    poster = plane(name, at=(SPOTS[name][0], -0.2, SPOTS[name][1]), side=0.2)
    poster.rotation_euler.x = np.pi / 2
    poster.data.materials.append(bpy.data.materials.new(name))
    tree = module("addon.common.compat").shader_tree(poster.active_material)
    texture = tree.nodes.new("ShaderNodeTexImage")
    texture.image = bpy.data.images.load(str(image_path))
    tree.links.new(texture.outputs[0], tree.nodes["Material Output"].inputs[0])
    return poster


def _limit(domain: Any, emitter: Any) -> None:
    domain.spindrift.domain.collection = bpy.data.collections.new(domain.name)
    domain.spindrift.domain.collection.objects.link(emitter)


def build_shot(folder: str) -> Path:
    """All that a bake can show, beside a texture and a library from outside the project. Both images have one name."""
    studio = reset(folder)
    _poster("library", studio / "assets" / "maps" / "poster.png", (0, 0, 255))
    library = save(studio / "assets" / "props.blend")
    bpy.ops.file.make_paths_relative()
    save(library)

    reset(folder)
    domain = falling_block()
    cube("Duck", "COLLIDER", (-0.4, 0, 0.9), (0.1, 0.1, 0.1)).spindrift.collider.floating = True
    path = save(studio / "project" / "shot.blend")
    sinking = [np.array(Matrix.Translation((0, 0, 0.4 - 0.4 * frame))).tolist() for frame in range(4)]
    pretend_to_bake(domain, path.parent, lambda frame: {"0": sinking[frame]})
    canvas = plane("Canvas", "DOMAIN", (0, 0, 0.5))
    canvas.rotation_euler.x, canvas.spindrift.domain.resolution, canvas.spindrift.domain.frame_end = np.pi / 2, 32, 2
    canvas.spindrift.domain.device = "CPU"
    for name, gas in (("smoke", tank(2, "Fumée 煙")), ("ink", canvas)):
        source = puff((SPOTS[name][0], 0, SPOTS[name][1]), 0.2)
        source.spindrift.emitter.density = 20
        _limit(as_gas(gas), source)
        assert bake(gas).name.isascii()
    _poster("texture", studio / "textures" / "poster.png", (0, 255, 0))
    with bpy.data.libraries.load(str(library), link=True) as (_, wanted):
        wanted.objects = ["library"]
    bpy.context.scene.collection.objects.link(wanted.objects[0])
    front_camera(width=20, samples=2)
    return save(path)


def _state(folder: Path) -> Any:
    files = {path: path.stat().st_mtime_ns for path in folder.rglob("*") if path.is_file()}
    return files, bpy.data.filepath, bpy.utils.blend_paths(), bpy.data.use_autopack, len(bpy.data.user_map())


def pack_for_farm(path: str, folder: str) -> Path:
    reopen(path)
    bpy.data.use_autopack = True
    before = _state(Path(path).parents[1])
    assert bpy.ops.spindrift.pack_for_farm(directory=folder) == {"FINISHED"}
    assert _state(Path(path).parents[1]) == before and not bpy.data.images["poster.png", None].packed_file
    assert not list(Path(folder).rglob("*.npz")), "checkpoints and jobs stay at home"
    packed = _state(Path(folder))
    with refused(folder, "not an empty folder"):
        bpy.ops.spindrift.pack_for_farm(directory=folder)
    assert _state(Path(folder)) == packed
    return Path(folder, Path(path).name)


def render_without_the_addon(path: str) -> None:
    reopen(path)
    assert EXTENSION not in bpy.context.preferences.addons
    picture = render(Path(path).with_name("frame.png"), 2)
    seen = {name: picture[int(20 * z), int(20 * (x + 0.5))] for name, (x, z) in SPOTS.items()}
    assert not [name for name, pixel in seen.items() if pixel[3] < 0.4], seen
    near([seen["texture"][:3], seen["library"][:3]], [(0, 1, 0), (0, 0, 1)], 0.05)
    # A missing image would be opaque and pink all over.
    assert picture[19, 10, 3] == 0


def repair(path: str, folder: str) -> None:
    reopen(path)
    bpy.ops.file.find_missing_files(directory=folder)
    bpy.ops.wm.save_mainfile()


def _liquid_and_smoke(folder: Path) -> tuple[Any, Any, Path]:
    smoke, path = still_puff(), save(folder / "project" / "shot.blend")
    liquid = tank(name="Pool")
    bake(liquid)
    bake(smoke)
    return liquid, smoke, save(path)


def _shows_both() -> None:
    near(Surface(bpy.data.objects["Pool"], 1).centre, (0, 0, 0.3), 0.04)
    shows_smoke_at(bpy.data.objects["Tank"])


def test_find_missing_files_finds_each_bake_among_others_and_a_save_keeps_that(folder: Path) -> None:
    _, smoke, path = _liquid_and_smoke(folder)
    decoy = shutil.copytree(smoke.spindrift.domain.bake_directory, folder / "drive" / "decoy")
    for name in ("volume_0001.vdb", "surface_0001.ply", "bake.json"):
        with (decoy / name).open("ab") as file:
            file.write(b" " * 1_000_000)
    cache = (path.parent / "spindrift_cache").rename(folder / "drive" / "cache")
    smoke = reopen(path)
    assert "missing" in module("addon.bakes.status").of_bake(bpy.context, smoke).warnings[0]
    with refused("missing from"):
        bpy.ops.spindrift.pack_for_farm(directory=str(folder / "pack"))
    save(path)
    bpy.ops.file.find_missing_files(directory=str(folder / "drive"))
    bpy.context.view_layer.update()
    _shows_both()
    smoke = reopen(save(path))
    _shows_both()
    assert Path(smoke.spindrift.domain.bake_directory).parent == cache
    assert all(one.startswith("//../drive/cache/") for one in bpy.utils.blend_paths())


def test_a_pack_names_a_lost_file_of_a_frame_and_an_unfinished_bake(folder: Path) -> None:
    baked = bake(falling_block(3))
    (baked / "surface_0002.ply").unlink()
    (baked / "bake.json").write_text((baked / "bake.json").read_text().replace('"done"', '"stopped"'))
    _, (missing, unfinished) = module("addon.bakes.farm.packing").pack(folder / "pack")
    assert missing.endswith(f"missing files: {baked / 'surface_0002.ply'}") and "nothing after frame 3" in unfinished


def test_pack_resources_takes_no_single_frame(folder: Path) -> None:
    domain, path = still_puff(), save(folder / "shot.blend")
    bake(domain)
    bpy.ops.file.pack_all()
    bpy.context.scene.frame_set(2)
    volume = domain.spindrift.domain.result.data.evaluated_get(bpy.context.evaluated_depsgraph_get())
    assert volume.original.packed_file and volume.grids.load() and volume.grids.frame_filepath.endswith("0002.vdb")
    domain = reopen(save(path))
    assert not domain.spindrift.domain.result.data.packed_file
    bpy.ops.file.pack_all()
    bpy.ops.file.unpack_all(method="WRITE_LOCAL")
    volume = reopen(save(path)).spindrift.domain.result.data
    assert Path(bpy.path.abspath(volume.filepath)).with_name("volume_0002.vdb").exists()


def test_a_file_of_the_first_release_opens_whole_and_can_then_be_packed(folder: Path) -> None:
    """That release had only a folder, in the reader's socket."""
    *_, path = _liquid_and_smoke(folder)
    playback = module("addon.playback.player")
    for tree in playback.all_trees():
        stored = playback.stored_path(tree)
        for node in [node for node in tree.nodes if node.name.startswith(("Bake", "Spindrift Path"))]:
            tree.nodes.remove(node)
        tree.nodes["Spindrift Bake"].inputs["Folder"].default_value = stored
    bpy.data.batch_remove([*bpy.data.images, bpy.data.node_groups["Spindrift Folder"]])
    with patch.object(module("addon.bakes.saving"), "_is_copying", True):
        save(path)
    liquid = reopen(path.parent.rename(folder / "moved") / path.name, "Pool")
    _shows_both()
    assert liquid.spindrift.domain.bake_directory in bpy.utils.blend_paths(absolute=True)


def _name_other_files(folder: Path) -> set[str]:
    """Makes the scene read a sequence, tiles, a strip, a node's file and one that is missing. Returns their names."""
    names = {"walk_01.png", "walk_02.png", "skin.1001.png", "skin.1002.png", "title_1.png", "scan.ply"}
    for name in (*names, "walk_unrelated.png", "title_2.png"):
        (folder / name).touch()
    for name, source in {"walk_01.png": "SEQUENCE", "skin.<UDIM>.png": "TILED", "lost.png": "FILE"}.items():
        image = bpy.data.images.new(name, 1, 1)
        image.source, image.filepath, image.use_fake_user = source, str(folder / name), True
    bpy.context.scene.sequence_editor_create().strips.new_image("Title", str(folder / "title_1.png"), 1, 1)
    tree = bpy.data.node_groups.new("Scan", "GeometryNodeTree")
    tree.nodes.new("GeometryNodeImportPLY").inputs[0].default_value = str(folder / "scan.ply")
    tree.use_fake_user = True
    return names


def test_an_unsaved_file_is_packed_with_all_that_it_reads_and_keeps_its_bake(folder: Path) -> None:
    baked, names = bake(domain := still_puff()), _name_other_files(folder)
    packed, warnings = module("addon.bakes.farm.packing").pack(folder / "pack")
    missing = [str(folder / "lost.png")]
    assert warnings == [f"Packed without these missing files: {missing[0]}"]
    assert {path.name for path in (folder / "pack" / "files").rglob("*.*")} == names
    assert not bpy.data.filepath and domain.spindrift.domain.bake_directory == str(baked)
    bpy.ops.spindrift.free()
    assert not baked.exists()
    shows_smoke_at(reopen(packed))
    paths = [*bpy.utils.blend_paths(), bpy.data.node_groups["Scan"].nodes[0].inputs[0].default_value]
    assert [path for path in paths if not path.startswith(("//files/", "//bakes/"))] == missing
    assert all(Path(bpy.path.abspath(path.replace("<UDIM>", "1001"))).exists() for path in {*paths} - {*missing})


def test_smoke_gets_an_ascii_path_where_blender_needs_one(folder: Path) -> None:
    def path_in_use(domain: Any) -> str:
        return bpy.path.abspath(domain.spindrift.domain.result.data.filepath)

    compat, shared = module("addon.common.compat"), folder / "shared"
    assert not compat.volumes_need_ascii()
    shared.mkdir()
    with patch.object(compat, "volumes_need_ascii", lambda: True), patch.dict(os.environ, PROGRAMDATA=str(shared)):
        domain, path = still_puff(), save(folder / "José Иван 王小明" / "shot.blend")
        for kept, x in enumerate((0, 0.2), 1):
            baked = bake_at(domain, x)
            save(path)
            assert path_in_use(domain).isascii() and len(list(shared.glob("*/*"))) == kept
            shows_smoke_at(domain, x)
        saved = save(path, compress=False).read_bytes()
        assert f"//spindrift_cache/{baked.name}/volume_0001.vdb".encode() in saved
        path = path.parent.rename(folder / "移動") / path.name
        domain = reopen(path)
        assert path_in_use(domain).isascii()
        shows_smoke_at(domain, 0.2)
        bpy.ops.spindrift.free()
        save(path)
        for name in [old.name for old in domain.spindrift.domain.old_bakes]:
            bpy.ops.spindrift.delete_bake(name=name)
    assert not list(shared.iterdir())


def test_the_panel_gives_the_cause_when_blender_cannot_read_a_volume(folder: Path) -> None:
    domain, status = still_puff(), module("addon.bakes.status")
    (bake(domain) / "volume_0002.vdb").write_bytes(b"damaged")
    for frame, count in ((1, 0), (2, 1), (3, 0)):
        bpy.context.scene.frame_set(frame)
        warnings = status.of_bake(bpy.context, domain).warnings
        assert len(warnings) == count and all("cannot read the gas: " in text for text in warnings), warnings
