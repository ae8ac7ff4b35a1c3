"""Colours that mix as paints do (Kubelka and Munk 1931).

What mixes in proportion is a pigment's absorption over its scattering, q = (1 - R)² / 2R for the reflectance R. With
the three channels as they are, pure blue and yellow would have no light in common. So R is taken in three bands that
overlap, as those of real pigments do. A colour that is not mixed comes back as it was.
"""

import numpy as np
import quadrants as qd

from ..runtime.kernels import Vec3, func

# Nothing reflects all light, or none.
DARKEST, RANGE = 0.02, 0.96
_BANDS = RANGE * np.array([[0.9, 0.02, 0.08], [0.0, 0.78, 0.22], [0.06, 0.0, 0.94]])
TO_BANDS, TO_CHANNELS = (tuple(map(tuple, matrix.tolist())) for matrix in (_BANDS, np.linalg.inv(_BANDS)))


@func
def pigment_of(colour: Vec3) -> Vec3:
    reflectance = qd.max(DARKEST + qd.Matrix(TO_BANDS) @ colour, 0.5 * DARKEST)
    return (1.0 - reflectance) ** 2 / (2.0 * reflectance)


@func
def colour_of(pigment: Vec3) -> Vec3:
    """A channel may be a little outside 0 to 1."""
    return qd.Matrix(TO_CHANNELS) @ (1.0 / (1.0 + pigment + qd.sqrt(pigment * (pigment + 2.0))) - DARKEST)
