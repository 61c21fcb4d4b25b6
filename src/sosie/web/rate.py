"""Limit requests by address, without keeping addresses."""

import hashlib
import secrets
from collections import Counter


class RateLimit:
    """Counts under a 16-bit keyed hash. The key and the counts are dropped with each window."""

    def __init__(self, requests: int, seconds: int) -> None:
        self._requests, self._seconds = requests, seconds
        self._window: float | None = None
        self._key = b""
        self._counts: Counter[bytes] = Counter()

    def admits(self, address: str, now: float) -> bool:
        if (window := now // self._seconds) != self._window:
            self._window, self._key, self._counts = window, secrets.token_bytes(16), Counter()
        slot = hashlib.blake2s(address.encode(), key=self._key, digest_size=2).digest()
        self._counts[slot] += 1
        return self._counts[slot] <= self._requests
