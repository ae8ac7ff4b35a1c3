"""Gas: a volume is ray-marched up to the scene's depth, and a canvas is drawn on its plane."""

from dataclasses import dataclass
from typing import Any

import bpy
import numpy as np

from ....solver.apps.live.wire import Message
from ....solver.scene.looks import Look
from ....solver.scene.presets import Preset
from ....solver.scene.shading import flame_colour
from .passes import Pass, into, state, texture
from .stage import Stage

_LIGHT = np.array([-0.4, -0.45, 0.8])


@dataclass(frozen=True)
class Glow:
    """What a preset's material does, roughly. Amounts are for a path as long as the emitter is wide."""

    albedo: float
    thickness: float
    flame: float = 6.0
    heat: float = 0.0
    dye: float = 0.0


_GLOWS = {"ink": Glow(0.9, 22.0), "lava": Glow(0.06, 30.0, heat=30.0), "nebula": Glow(0.0, 0.8, dye=2.5)}


def glow_of(preset: Preset) -> Glow:
    look = Look(**preset.tables.get("look", {}))
    thickness = look.thickness * preset.width / (look.size or preset.width) * (0.45 if look.veil else 1)
    return _GLOWS.get(preset.material, Glow(max(look.color), thickness, heat=look.embers))


_CHANNELS = """
float flame_of(vec4 content) { return clamp(content.z / max(content.y, 0.15), 0.0, 1.0); }

vec3 fire(float flame) { return textureLod(t_fire, vec2(mix(0.5 / 64.0, 63.5 / 64.0, flame), 0.5), 0.0).rgb; }

vec3 dye_of(vec4 content, vec4 colour)
{
  return mix(vec3(1.0), clamp(colour.rgb / max(content.x, 1e-6), 0.0, 1.0), u_coloured);
}
"""

_VOLUME = Pass(
    _CHANNELS
    + """
vec3 local_point(float dist) { return (u_camera.from_view * vec4(view_point(v_uv, dist), 1.0)).xyz; }

/* Steps towards the lamp grow longer. `u_light` is the way that makes an optical depth of 1 at density 1. */
float lit(vec3 point)
{
  float depth = 0.0, way = 0.0, stride = 0.5;
  for (int i = 0; i < 5; i++) {
    vec3 there = point + (way + 0.5 * stride) * u_light;
    bool is_inside = all(equal(there, clamp(there, 0.0, 1.0)));
    depth += is_inside ? stride * textureLod(t_content, there, 0.0).x : 0.0;
    way += stride;
    stride *= 1.8;
  }
  return 0.08 + 0.62 * exp(-depth) + 0.35 * exp(-0.2 * depth);
}

void main()
{
  /* The ray is measured by distance along the view, from a place near the volume so that it keeps its precision. */
  ivec2 size = textureSize(t_scene, 0);
  float middle = -(u_camera.to_view * vec4(0.5, 0.5, 0.5, 1.0)).z;
  vec3 origin = local_point(middle);
  vec3 slant = (view_point(v_uv, middle + u_width) - view_point(v_uv, middle)) / u_width;
  vec3 direction = (u_camera.from_view * vec4(slant, 0.0)).xyz + 1e-12;
  vec3 low = min(-origin / direction, (1.0 - origin) / direction);
  vec3 high = max(-origin / direction, (1.0 - origin) / direction);
  float blocked = distance_of(texelFetch(t_scene, min(ivec2(v_uv * vec2(size)), size - 1), 0).x);
  float first = max(max(low.x, low.y), max(low.z, distance_of(0.0) - middle));
  float last = min(min(high.x, high.y), min(high.z, blocked - middle));

  float stride = 0.8 / length(direction * vec3(textureSize(t_content, 0)));
  float jitter = fract(52.9829189 * fract(dot(floor(v_uv * vec2(size)), vec2(0.06711056, 0.00583715))));
  float path = stride * length(slant) / u_width;
  vec3 light = vec3(0.0);
  float clear = 1.0;
  for (int i = 0; i < 2048; i++) {
    float along = first + (float(i) + jitter) * stride;
    if (along >= last || clear < 0.01) {
      break;
    }
    vec3 point = origin + along * direction;
    vec4 content = textureLod(t_content, point, 0.0);
    if (content.x + content.z > 1e-3) {
      vec3 dye = dye_of(content, textureLod(t_colour, point, 0.0));
      float flame = flame_of(content), heat = smoothstep(0.25, 1.1, content.y);
      float cover = 1.0 - exp(-path * (u_thickness * content.x + 0.5 * u_glow.x * flame));
      vec3 glow = u_glow.x * flame * fire(0.8 * flame) + u_glow.y * heat * fire(0.6 * heat);
      glow += u_glow.z * content.x * dye;
      light += clear * (u_albedo * (1.0 - exp(-path * u_thickness * content.x)) * lit(point) * dye + path * glow);
      clear *= 1.0 - cover;
    }
  }
  result = vec4(min(light, 1.0 - 0.4 * exp(1.0 - light / 0.6) * step(0.6, light)), 1.0 - clear);
}
""",
    constants={
        **dict.fromkeys(("u_light", "u_glow"), "VEC3"),
        **dict.fromkeys(("u_width", "u_thickness", "u_albedo", "u_coloured"), "FLOAT"),
    },
    textures={"t_content": "FLOAT_3D", "t_colour": "FLOAT_3D", "t_fire": "FLOAT_2D", "t_scene": "FLOAT_2D"},
)

# As `shade_image` makes a bake's pictures, and as the sequencer lays those on the paper.
_CANVAS = Pass(
    vertex="""
void main()
{
  v_uv = 0.5 * a_corner + 0.5;
  gl_Position = u_camera.projection * (u_camera.to_view * vec4(v_uv, 0.5, 1.0));
}
""",
    fragment=_CHANNELS
    + """
void main()
{
  vec4 content = texture(t_content, v_uv);
  float flame = flame_of(content), cover = 1.0 - exp(-8.0 * flame);
  float behind = (1.0 - exp(-3.0 * content.x)) * (1.0 - cover);
  vec3 paint = (cover * fire(flame) + behind * dye_of(content, texture(t_colour, v_uv))) / max(cover + behind, 1e-6);
  result = vec4(from_srgb(mix(u_paper, to_srgb(paint), cover + behind)), 1.0);
}
""",
    constants={"u_paper": "VEC3", "u_coloured": "FLOAT"},
    textures=dict.fromkeys(("t_content", "t_colour", "t_fire"), "FLOAT_2D"),
)


def _inputs(fluid: Message) -> dict[str, Any]:
    is_flat = fluid.values["kind"] == "canvas"
    layers = {name: texture(layer[0] if is_flat else layer, "RGBA16F") for name, layer in fluid.arrays.items()}
    fire = np.pad(flame_colour(np.linspace(0, 1, 64)), ((0, 0), (0, 1)))
    return {
        "t_content": layers["content"],
        "t_colour": layers.get("colour", layers["content"]),
        "t_fire": texture(fire[None], "RGBA16F"),
        "u_coloured": float("colour" in layers),
    }


def _in_units(to_world: np.ndarray, metres_per_unit: float) -> np.ndarray:
    return np.diag([1 / metres_per_unit] * 3 + [1]) @ to_world


class VolumeView:
    """One frame on the GPU. `width` is that of the emitters, in metres."""

    def __init__(self, fluid: Message, glow: Glow, width: float) -> None:
        self._to_world, self._width = np.array(fluid.values["to_world"]), width
        self._inputs = _inputs(fluid) | {
            "u_light": np.linalg.solve(self._to_world[:3, :3], _LIGHT * width / glow.thickness).tolist(),
            "u_glow": (glow.flame, glow.heat, glow.dye),
            "u_thickness": glow.thickness,
            "u_albedo": glow.albedo,
        }

    def draw(self, _context: bpy.types.Context, stage: Stage, metres_per_unit: float) -> None:
        picture, camera = stage.buffer("picture", "RGBA16F"), stage.camera(_in_units(self._to_world, metres_per_unit))
        with into(picture, (0, 0, 0, 0)):
            _VOLUME.draw(camera, t_scene=stage.scene_depth, u_width=self._width / metres_per_unit, **self._inputs)
        stage.show(picture)


class CanvasView:
    def __init__(self, fluid: Message, paper: tuple[float, ...]) -> None:
        self._to_world, self._inputs = np.array(fluid.values["to_world"]), _inputs(fluid) | {"u_paper": paper}

    def draw(self, _context: bpy.types.Context, stage: Stage, metres_per_unit: float) -> None:
        with state(depth_test="LESS_EQUAL"):
            _CANVAS.draw(stage.camera(_in_units(self._to_world, metres_per_unit)), **self._inputs)
