"""How gas looks in pictures that Spindrift makes itself: flat bakes and previews."""

import numpy as np

# From a dull red through orange to yellow-white, in linear RGB.
_FLAME_STOPS = [0.0, 0.15, 0.4, 0.7, 1.0]
_FLAME_COLOURS = np.array([[0.3, 0.01, 0], [0.8, 0.07, 0], [1, 0.3, 0.01], [1, 0.65, 0.1], [1, 0.92, 0.55]])


# A fit to Blender's AgX: what a display gives for each stop of light, between two mixes of the primaries.
_AGX_STOPS = np.arange(-10, 5)
_AGX_CURVE = [0, 0.012, 0.026, 0.057, 0.106, 0.17, 0.26, 0.385, 0.531, 0.665, 0.77, 0.852, 0.914, 0.962, 0.997]
_AGX_INSET = np.array([[0.592, 0.303, 0.106], [0.07, 0.827, 0.103], [0.09, 0.199, 0.711]])
_AGX_OUTSET = np.array([[1.698, -0.477, -0.221], [-0.061, 1.06, 0.001], [-0.211, -0.249, 1.46]])


def agx(light: np.ndarray) -> np.ndarray:
    """The linear light, from 0 to 1, with which a display shows a scene's."""
    stops = np.log2(np.maximum(light @ _AGX_INSET.T, 1e-9))
    return np.clip(np.interp(stops, _AGX_STOPS, _AGX_CURVE) ** 2.2 @ _AGX_OUTSET.T, 0, 1)


def flame_colour(flame: np.ndarray) -> np.ndarray:
    return np.stack([np.interp(flame, _FLAME_STOPS, channel) for channel in _FLAME_COLOURS.T], axis=-1)


def to_bytes(linear: np.ndarray) -> np.ndarray:
    """Linear light as 8-bit sRGB."""
    light = np.clip(linear, 0, 1)
    encoded = np.where(light < 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)
    return (255 * encoded + 0.5).astype(np.uint8)


def shade_image(density: np.ndarray, flame: np.ndarray, colour: np.ndarray | None) -> np.ndarray:
    """RGBA bytes, with the colour not multiplied by the opacity. Flames lie over the smoke, and make it sooty."""
    alpha = 1 - np.exp(-3 * density)
    rgb = np.full((*density.shape, 3), 255, np.uint8) if colour is None else to_bytes(colour)
    if (burning := flame > 0).any():
        cover = 1 - np.exp(-8 * flame[burning, None])
        behind = alpha[burning, None] * (1 - cover)
        smoke = 1.0 if colour is None else colour[burning]
        rgb[burning] = to_bytes((cover * flame_colour(flame[burning]) + behind * smoke) / (cover + behind))
        alpha[burning] = (cover + behind)[:, 0]
    return np.concatenate([rgb, (255 * alpha[..., None] + 0.5).astype(np.uint8)], axis=-1)
