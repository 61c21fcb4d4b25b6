"""A disk that fills up, as far as this process can tell."""

import resource
from contextlib import contextmanager


@contextmanager
def room_for(size):
    """No file may grow past so many bytes."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
