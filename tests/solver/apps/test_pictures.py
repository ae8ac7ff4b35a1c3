"""The ray-marcher, flipbooks and up-res, from the command line."""

import json
from functools import partial

import numpy as np
import pytest
from PIL import Image
from spindrift.apps.cli import main
from spindrift.pictures.camera import Camera, direction
from spindrift.pictures.liquids import draw_dots
from spindrift.scene.frames import Points, Volume
from spindrift.scene.looks import EMBER_GLOW, Look

pytestmark = [pytest.mark.usefixtures("device"), pytest.mark.slow]


@pytest.fixture(scope="module")
def torch(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pictures")
    (folder / "torch.toml").write_text('preset = "torch"\nframes = [1, 24]\n[domain]\nresolution = 24')
    assert run("bake", folder / "torch.toml", "-o", folder / "bake", "--quiet") == 0
    return folder / "bake"


def run(*words):
    return main([str(word) for word in words])


def pixels(path):
    with Image.open(path) as picture:
        return np.array(picture).astype(float)


@pytest.mark.parametrize("view", ["front", "side", "top"])
def test_a_block_of_smoke_stops_light_by_beer_s_law(view):
    from spindrift.pictures.marching import draw_gas

    origins, to_world = 8 * np.indices((3, 3, 3)).reshape(3, -1).T[:, ::-1] - 8, np.diag([0.05, 0.05, 0.05, 1])
    density = Volume("density", to_world, origins, np.full((27, 512), 0.5, np.float32), np.ones((27, 512), bool))
    camera = Camera.framing(direction(view), np.array([[-1, -1, -1], [1.4, 1.4, 1.4]]), 16)
    layers = draw_gas({"density": density}, Look(size=1.0, thickness=2.0), camera)
    assert layers.alpha[8, 8] == pytest.approx(1 - np.exp(-1.2), rel=0.03)
    assert layers.alpha[0, 0] == 0 and not layers.emission.any()


def test_a_flipbook_loops_and_its_flames_move_upwards(torch, tmp_path):
    assert run("flipbook", torch, "-o", tmp_path / "fire.png", "--size", 32) == 0
    facts = json.loads((tmp_path / "fire_flipbook.json").read_text())
    assert (facts["columns"], facts["rows"], facts["loops"], facts["fps"]) == (4, 3, True, 24)
    sheet, light, motion = (pixels(tmp_path / f"fire{end}.png") for end in ("", "_emission", "_motion"))
    cells = sheet.reshape(3, 32, 4, 32, 4).transpose(0, 2, 1, 3, 4).reshape(12, 32, 32, 4)[..., 3]
    assert cells.max(axis=(1, 2)).min() > 100 and cells[:, [0, -1]].max() == cells[:, :, [0, -1]].max() == 0
    steps = np.abs(cells - np.roll(cells, 1, axis=0)).mean(axis=(1, 2))
    assert steps[0] < 1.3 * steps[1:].max()
    assert light[..., 0].max() == 255 and motion[light[..., 0] > 100][:, 1].mean() > 150


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--grid", "8x8"], "need 80 frames to loop"),
        (["--grid", "eight"], "such as 8x8"),
        (["--size", "5000"], "8192 across"),
        (["--frames", "20-40"], "not among the bake's"),
        (["--camera", "behind"], "two angles"),
        (["--set", "gas.wind=[1,0,0]"], "Only the look"),
        (["--set", "look.glow=-1"], "look.glow"),
    ],
)
def test_a_flipbook_that_cannot_be_made_says_why(torch, tmp_path, capsys, words, cause):
    assert run("flipbook", torch, "-o", tmp_path / "fire.png", *words) == 2
    assert cause in capsys.readouterr().err and not list(tmp_path.iterdir())


def test_a_preview_shows_colliders_and_takes_a_camera_and_a_look(tmp_path):
    (tmp_path / "wall.obj").write_text("v 0.15 0 0\nv 0.15 0 0.5\nv 0.05 0 0.5\nf 1 2 3\n")
    scene = (
        'preset = "torch"\nframes = [1, 1]\ndomain.resolution = 16\ntracers.rate = 0\n[[collider]]\nmesh = "wall.obj"'
    )
    (tmp_path / "shot.toml").write_text(scene)
    assert run("bake", tmp_path / "shot.toml", "-o", tmp_path / "bake", "--quiet") == 0

    def lit(*words):
        assert run("preview", tmp_path / "bake", *words) == 0
        return (pixels(tmp_path / "bake" / "preview.png")[20:, :, 0] > 50).sum()

    dark = "--set", "look.glow=0", "--set", "look.thickness=0"
    assert lit() > lit(*dark) > 1000 > 10 * lit(*dark, "--camera", "side")


def test_upres_doubles_the_resolution_and_refuses_another_shot(torch, tmp_path, capsys):
    words = "bake", torch.with_name("torch.toml"), "--upres-from", torch, "--quiet", "-o"
    assert run(*words, tmp_path / "fine", "--frames", "1-2") == 0
    assert run(*words, tmp_path / "fine", "--frames", "1-3", "--resume") == 0
    record = json.loads((tmp_path / "fine" / "bake.json").read_text())
    assert (record["settings"]["domain"]["resolution"], record["frames"]) == (48, [1, 2, 3])
    for extra, cause in (
        (["--frames", "1-30"], "ends at frame 24"),
        (["--set", "fps=30"], "fps is 30"),
        (["--resolution", "16"], "smaller cells"),
    ):
        assert run(*words, tmp_path / "other", *extra) == 2
        assert cause in capsys.readouterr().err and not (tmp_path / "other").exists()


def test_a_spark_is_a_streak_with_its_own_light_unless_smoke_hides_it():
    from spindrift.pictures.marching import draw_gas
    from spindrift.pictures.specks import with_specks

    block = np.full((1, 512), 1.0, np.float32), np.ones((1, 512), bool)
    grids = {"density": Volume("density", np.diag([0.1, 0.1, 0.1, 1]), np.zeros((1, 3), int), *block)}
    camera = Camera.framing(direction("front"), np.array([[0, 0, 0], [0.8, 0.8, 0.8]]), 40)

    def light(depth, speed):
        ones = {"life": np.ones(1), "random": np.ones(1), "radius": np.full(1, 0.01)}
        spark = Points(np.array([[0.35, depth, 0.35]]), np.array([[0, 0, speed]]), attributes=ones)
        draw = partial(draw_gas, grids, Look(size=1.0, thickness=3.0), camera)
        return with_specks(draw, np.full((40, 40), -np.inf), spark, camera, 0.02, glow=True).emission[..., 0]

    still, moving = light(-1, 0.0), light(-1, 15.0)
    assert still.sum() == pytest.approx(EMBER_GLOW * np.pi * 0.5**2) == moving.sum()
    assert moving.any(axis=1).sum() > 15 > 3 * moving.any(axis=0).sum()
    assert light(2, 15.0).sum() / moving.sum() == pytest.approx(np.exp(-2.4), rel=0.2)


def test_another_liquid_shows_through_the_domains_in_a_colour_of_its_own():
    camera = Camera.framing(direction("top"), np.array([[-1, -1, -1], [1, 1, 1]]), 16)
    places = np.array([[-0.5, 0, 0.5], [0.5, 0, 0.5], [0.5, 0, -0.5]])
    points = Points(places, np.zeros((3, 3)), attributes={"liquid": np.array([0.0, 0.0, 1.0])})
    picture, nearness = draw_dots({"particles": points}, camera, 0.1)
    water, oil = picture[np.isfinite(nearness)]
    assert water.argmax() == 2 and oil.argmax() == 0
