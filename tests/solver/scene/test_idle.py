"""Settings that would do nothing."""

import pytest
import spindrift
from spindrift.scene.idle import idle_settings
from spindrift.scene.presets import built_in

BALL = {"sphere": {"center": [0.5] * 3, "radius": 0.2}}
CORRIDOR = {"walls": {"x_min": "closed", "x_max": "closed"}}


@pytest.mark.parametrize(
    ("emitter", "domain", "wind", "cause"),
    [
        ({"trails": 5}, {}, [0, 0, 0], "trails does nothing"),
        ({"trails": 5, "mode": "burst"}, {}, [0, 0, 0], None),
        ({"burn_time": 1, "fuel": 1}, {}, [0, 0, 0], "burn_time does nothing"),
        ({"burn_time": 1, "fuel": 1, "mode": "inflow"}, {}, [0, 0, 0], None),
        ({}, CORRIDOR, [2, 0, 0], "X axis"),
        ({}, CORRIDOR | {"rotation": [0, 0, 90]}, [2, 0, 0], None),
        ({}, CORRIDOR | {"rotation": [0, 0, 90]}, [0, 2, 0], "X axis"),
    ],
)
def test_they_are_named(emitter, domain, wind, cause):
    domain = {"solver": "gas", "min": [0] * 3, "max": [1] * 3} | domain
    found = idle_settings(spindrift.parse_scene({"domain": domain, "emitter": [BALL | emitter], "gas": {"wind": wind}}))
    assert [cause in one for one in found] == [True] * bool(cause)


def test_no_preset_has_any():
    assert not any(idle_settings(spindrift.parse_scene({"preset": name})) for name in built_in())
