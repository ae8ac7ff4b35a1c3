"""Keys on the fluid's own settings, pre-roll, and starting from another bake."""

import numpy as np
import pytest
import spindrift
from spindrift.scene import schema, settings
from spindrift.scene.job import Job
from validation.running import Run, box, last_of, smoke, tank

pytestmark = pytest.mark.usefixtures("device")
COLUMN = box([0, 0, 0], [0.3, 1, 0.6])
VENT = box([0.4, 0.4, 0.05], [0.6, 0.6, 0.2], mode="inflow")
GAS = {"solver": "gas"}


def stepping(name, before, after, frame):
    return {"keys": [{"frame": frame, name: before}, {"frame": frame + 1, name: after}]}


@pytest.mark.parametrize("table", settings.FLUID_TABLES)
def test_every_keyable_setting_of_the_fluid_reaches_the_solver(table, tmp_path):
    names = [setting.name for setting in schema.keyable(getattr(settings.Scene, table)) if setting.name != "wind"]
    keys = [{"frame": frame, **dict.fromkeys(names, value)} for frame, value in ((1, 0.2), (5, 0.8))]
    job = Job(spindrift.parse_scene(tank([1, 1, 1], 8, 9, domain=GAS, **{table: {"keys": keys}})), tmp_path)
    for frame, value in ((1, 0.2), (3, 0.425), (9, 0.8)):
        now = getattr(job.inputs(frame), table)
        assert [getattr(now, name) for name in names] == pytest.approx([value] * len(names))


def test_a_setting_that_cannot_change_takes_no_key():
    with pytest.raises(spindrift.InputError, match=r"unknown key 'gas.keys\[1\].detail'"):
        spindrift.parse_scene(tank([1, 1, 1], 8, 2, domain=GAS, gas={"keys": [{"frame": 1, "detail": 2}]}))


@pytest.mark.slow
def test_liquid_sets_when_its_viscosity_is_keyed_up_from_zero(tank):
    run = Run(tank([1, 1, 1], 12, 8, emitter=[COLUMN], liquid=stepping("viscosity", 0, 1e4, 4)))
    speeds = [np.abs(points.velocities).mean() for points in run.particles()]
    assert speeds[3] > 0.2 and speeds[-1] < 0.1 * speeds[3]


@pytest.mark.slow
def test_smoke_stays_until_its_dissolving_is_keyed_up():
    puff = {**VENT, "mode": "fill", "temperature": 0}
    run = Run(tank([1, 1, 1], 12, 10, domain=GAS, emitter=[puff], gas=stepping("dissolve", 0, 12, 5)))
    masses = [smoke(outputs)[1].sum() for outputs in run.outputs()]
    assert masses[4] == pytest.approx(masses[0], rel=1e-3)
    assert masses[-1] / masses[0] == pytest.approx(np.exp(-12 * 4.5 / 24), rel=0.02)


@pytest.mark.slow
def test_after_a_preroll_the_first_frame_is_a_later_one_of_the_plain_shot(tank):
    tap = box([0.4, 0.4, 0.7], [0.6, 0.6, 0.8], mode="inflow", velocity=[0, 0, -1])
    plain = last_of(Run(tank([1, 1, 1], 12, 13, emitter=[tap])).particles()).positions
    rolled = next(Run(tank([1, 1, 1], 12, 1, emitter=[tap], domain={"preroll": 0.5})).particles()).positions
    assert len(rolled) == len(plain) > 100 and rolled.mean(axis=0) == pytest.approx(plain.mean(axis=0), abs=0.01)


@pytest.mark.slow
def test_objects_wait_where_they_start_during_a_preroll():
    moving = {**VENT, "temperature": 0, "keys": [{"frame": n, "position": [0.2 * (n - 1), 0, 0]} for n in (1, 2)]}
    places, _ = smoke(next(Run(tank([1, 1, 1], 16, 1, domain={**GAS, "preroll": 0.3}, emitter=[moving])).outputs()))
    assert places[:, 0].mean() == pytest.approx(0.5, abs=0.03)


@pytest.mark.slow
def test_a_bake_starts_from_a_frame_of_another_even_with_no_emitter(tmp_path):
    scene = tank([1, 1, 1], 12, 9, emitter=[COLUMN], output={"particles": True, "checkpoints": 4})
    spindrift.bake(spindrift.parse_scene(scene), tmp_path / "one", device="cpu")
    expected = [
        frame.particles.positions for frame in spindrift.Simulation(spindrift.parse_scene(scene), "cpu").frames()
    ]

    def first_two(**settings):
        given = {"frames": [101, 102], "domain.start_from": tmp_path / "one", **settings}
        frames = spindrift.Simulation(spindrift.parse_scene(scene, given), "cpu").frames()
        return [frame.particles.positions for frame in frames]

    for found, wanted in zip(first_two(**{"domain.start_at": 5}), expected[4:], strict=False):
        assert len(found) == len(wanted) and found.mean(axis=0) == pytest.approx(wanted.mean(axis=0), abs=0.003)
    assert first_two(emitter=[])[0].mean(axis=0) == pytest.approx(expected[-1].mean(axis=0), abs=0.003)
    drop = box([0.5, 0.5, 0.75], [0.75, 0.75, 1])
    for emitters in ([drop], [drop, COLUMN]):
        assert len(first_two(emitter=emitters)[1]) == len(expected[-1]) + 6**3
    with pytest.raises(spindrift.InputError, match="its checkpoints are at 5, 9"):
        first_two(**{"domain.start_at": 3})
    with pytest.raises(spindrift.InputError, match="resolution is 16, and was 12"):
        first_two(**{"domain.resolution": 16})
