"""How gas looks in pictures that Spindrift makes itself: flat bakes and previews."""

import numpy as np

# From a dull red through orange to yellow-white, in linear RGB.
_FLAME_STOPS = [0.0, 0.15, 0.4, 0.7, 1.0]
_FLAME_COLOURS = np.array([[0.3, 0.01, 0], [0.8, 0.07, 0], [1, 0.3, 0.01], [1, 0.65, 0.1], [1, 0.92, 0.55]])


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
