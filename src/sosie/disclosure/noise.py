"""Gaussian noise that follows from a site's secret and a question, and estimates rounded to it.

The same question gets the same draws, so asking again averages nothing away. Certified results are
computed again from this, so any change needs a new method of the site.
"""

import hashlib
import hmac
import json
import math
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from scipy.special import ndtri

from sosie.arrays import Floats


@dataclass(frozen=True)
class Noise:
    """The draws for one `wording` of a question. Those of any other are independent of them."""

    secret: bytes = field(repr=False)
    wording: bytes = b""

    def worded(self, *words: object) -> Self:
        """The draws for a question that has these further `words`."""
        more = json.dumps(words, sort_keys=True).encode()
        return replace(self, wording=digest(self.wording, more))

    def normals(self, figure: str, count: int) -> Floats:
        return np.asarray(ndtri(self.uniforms(count, self.wording, figure.encode())))

    def normal(self, figure: str) -> float:
        return float(self.normals(figure, 1)[0])

    def uniforms(self, count: int, *about: bytes) -> Floats:
        """Draws from 0 to 1, which follow from the secret and from what they are `about`."""
        # NumPy does not promise its generators' streams from one release to the next.
        seed = hmac.digest(self.secret, digest(*about), "sha256")
        words = np.frombuffer(hashlib.shake_256(seed).digest(4 * count), "<u4")
        return (words + 0.5) / 2**32


def digest(*parts: bytes) -> bytes:
    """One hash of several parts, which also tells where each ends."""
    return hashlib.sha256(b"".join(hashlib.sha256(part).digest() for part in parts)).digest()


@dataclass(frozen=True)
class NoisyEstimate:
    """`noise` is the standard deviation of what was added. `se` and the interval include it."""

    value: float
    low: float
    high: float
    se: float
    noise: float


def noisy_estimate(value: float, error: float, noise: float, reach: float) -> NoisyEstimate:
    """`error` is that of sampling alone, and `reach` half the interval in standard errors.

    >>> noisy_estimate(41.237, 0.4, 0.3, 2)
    NoisyEstimate(value=41.2, low=40.2, high=42.2, se=0.5, noise=0.3)
    """
    value, se = round_to_noise(value, noise), float(f"{math.hypot(error, noise):.3g}")
    low, high = (round_to_noise(value + side * reach * se, min(noise, se / 10)) for side in (-1, 1))
    return NoisyEstimate(value, low, high, se, float(f"{noise:.2g}"))


def round_to_noise(value: float, noise: float) -> float:
    """Round to the first digit that the noise changes.

    >>> round_to_noise(41_237.5, 340), round_to_noise(-0.004, 0.02)
    (41200.0, 0.0)
    """
    return round(float(value), -math.floor(math.log10(noise))) + 0.0 if noise else float(value)
