"""The scene files of the same names in `examples`, which the zip does not hold. A test keeps them equal."""

from typing import Any

SCENES: dict[str, dict[str, Any]] = {
    "DROPLET_CROWN": {
        "fps": 24,
        "frames": [1, 48],
        "domain": {
            "solver": "sph",
            "min": [-0.016, -0.016, 0.0],
            "max": [0.016, 0.016, 0.016],
            "resolution": 64,
            "time_scale": 0.008,
            "walls": {"z_max": "open"},
        },
        "liquid": {"surface_tension": 0.05},
        "emitter": [
            {"name": "Film", "box": {"min": [-0.016, -0.016, 0.0], "max": [0.016, 0.016, 0.002]}},
            {
                "name": "Drop",
                "sphere": {"center": [7e-05, 0.00016, 0.006], "radius": 0.0025},
                "velocity": [0.1, 0.04, -2.7],
            },
        ],
    },
    "DRIPPING_TAP": {
        "fps": 24,
        "frames": [1, 96],
        "domain": {
            "solver": "sph",
            "min": [-0.015, -0.015, 0.0],
            "max": [0.015, 0.015, 0.05],
            "resolution": 72,
            "time_scale": 0.125,
        },
        "liquid": {"surface_tension": 0.072, "viscosity": 0.001, "adhesion": 0.6},
        "emitter": [
            {
                "name": "Water",
                "mode": "inflow",
                "box": {"min": [-0.0015, -0.0015, 0.0445], "max": [0.0015, 0.0015, 0.0445]},
                "velocity": [0.0, 0.0, -0.07],
            }
        ],
        "collider": [{"name": "Tap", "box": {"min": [-0.002, -0.002, 0.045], "max": [0.002, 0.002, 0.06]}}],
    },
    "BREAKING_WAVE": {
        "fps": 24,
        "frames": [1, 84],
        "domain": {
            "solver": "sph",
            "min": [0.0, 0.0, 0.0],
            "max": [4.0, 0.3, 1.0],
            "resolution": 176,
            "time_scale": 0.6,
        },
        "liquid": {"whitewater": 1.0},
        "emitter": [{"name": "Sea", "box": {"min": [0.0, 0.0, 0.0], "max": [4.0, 0.3, 0.28]}}],
        "collider": [
            {
                "name": "Piston",
                "box": {"min": [-1.0, -0.1, -0.1], "max": [0.005, 0.4, 1.1]},
                "keys": [
                    {"frame": 1, "position": [0.0, 0.0, 0.0]},
                    {"frame": 5, "position": [0.024, 0.0, 0.0]},
                    {"frame": 9, "position": [0.068, 0.0, 0.0]},
                    {"frame": 13, "position": [0.139, 0.0, 0.0]},
                    {"frame": 17, "position": [0.244, 0.0, 0.0]},
                    {"frame": 21, "position": [0.372, 0.0, 0.0]},
                    {"frame": 25, "position": [0.501, 0.0, 0.0]},
                    {"frame": 29, "position": [0.606, 0.0, 0.0]},
                    {"frame": 33, "position": [0.677, 0.0, 0.0]},
                    {"frame": 37, "position": [0.72, 0.0, 0.0]},
                    {"frame": 43, "position": [0.753, 0.0, 0.0]},
                    {"frame": 51, "position": [0.767, 0.0, 0.0]},
                ],
            },
            {
                "name": "Slope",
                "box": {"min": [1.021, -0.1, -0.096], "max": [1.471, 0.4, 0.104]},
                "rotation": [0.0, -25.0, 0.0],
            },
            {"name": "Reef", "box": {"min": [1.407, -0.1, -0.1], "max": [4.1, 0.4, 0.19]}},
        ],
    },
}
