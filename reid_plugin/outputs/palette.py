"""One colour per identity, the same in the report and in the annotated video."""

import math
from functools import lru_cache

import numpy as np

_GOLDEN_ANGLE = math.pi * (3 - math.sqrt(5))
# The golden angle nearly repeats a hue after 5, 8 and 13 steps. A cycle of three gives those ids another lightness.
_LIGHTNESSES = (0.88, 0.62, 0.75)
_CHROMA = 0.16

_OKLAB_TO_LMS = np.array([[1, 0.3963, 0.2158], [1, -0.1056, -0.0639], [1, -0.0895, -1.2915]])
_LMS_TO_RGB = np.array([[4.0767, -3.3077, 0.2310], [-1.2684, 2.6098, -0.3413], [-0.0042, -0.7034, 1.7076]])


@lru_cache(maxsize=1024)
def identity_colour(identity: int) -> tuple[int, int, int]:
    """Gives an RGB colour, 0 to 255, that differs clearly from those of nearby ids and can carry black text."""
    hue = identity * _GOLDEN_ANGLE
    oklab = (_LIGHTNESSES[identity % len(_LIGHTNESSES)], _CHROMA * math.cos(hue), _CHROMA * math.sin(hue))
    linear = np.clip(_LMS_TO_RGB @ (_OKLAB_TO_LMS @ oklab) ** 3, 0, 1)
    red, green, blue = (round(255 * float(channel) ** (1 / 2.2)) for channel in linear)
    return red, green, blue
