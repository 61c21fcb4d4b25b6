"""Random draws that follow from a site's secret and a question, and figures rounded to their noise.

Certified results are computed again from this, so any change needs a new method of the site.
"""

import hashlib
import hmac
import json
import math
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from sosie.arrays import Floats

People = NDArray[np.uint64]
"""A number for each person, which stays theirs in every version of a table."""


@dataclass(frozen=True)
class Noise:
    """The draws for one `wording` of a question. Those of any other are independent of them."""

    secret: bytes = field(repr=False)
    wording: bytes = b""

    def worded(self, *words: object) -> Self:
        return replace(
            self, wording=digest(self.wording, json.dumps(words, sort_keys=True).encode())
        )

    def normals(self, figure: str, count: int) -> Floats:
        return np.asarray(ndtri(self._uniforms(count, self.wording, figure.encode())))

    def normal(self, figure: str) -> float:
        return float(self.normals(figure, 1)[0])

    def _uniforms(self, count: int, *about: bytes) -> Floats:
        # NumPy does not promise its generators' streams from one release to the next.
        seed = hmac.digest(self.secret, digest(*about), "sha256")
        words = np.frombuffer(hashlib.shake_256(seed).digest(4 * count), "<u4")
        return (words + 0.5) / 2**32


def digest(*parts: bytes) -> bytes:
    return hashlib.sha256(b"".join(hashlib.sha256(part).digest() for part in parts)).digest()


@dataclass(frozen=True)
class Figure:
    """`noise` is the standard deviation of what was added. `se` and the interval include it."""

    value: float
    low: float
    high: float
    se: float
    noise: float


def as_figure(value: float, error: float, noise: float, reach: float) -> Figure:
    """`error` is that of sampling alone, and `reach` half the interval in standard errors.

    >>> as_figure(41.237, 0.4, 0.3, 2)
    Figure(value=41.2, low=40.2, high=42.2, se=0.5, noise=0.3)
    """
    value, se = to_noise(value, noise), float(f"{math.hypot(error, noise):.3g}")
    low, high = (to_noise(value + side * reach * se, min(noise, se / 10)) for side in (-1, 1))
    return Figure(value, low, high, se, float(f"{noise:.2g}"))


def to_noise(value: float, noise: float) -> float:
    """Round to the first digit that the noise changes.

    >>> to_noise(41_237.5, 340), to_noise(-0.004, 0.02)
    (41200.0, 0.0)
    """
    return round(float(value), -math.floor(math.log10(noise))) + 0.0 if noise else float(value)
