"""A disk that fills up, as far as this process can tell."""

import resource
import sys
from contextlib import contextmanager


@contextmanager
def room_for(size):
    """No file may grow past so many bytes."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    # Python would store the cut code of a module that is imported meanwhile, and later fail on it.
    stores_none, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        sys.dont_write_bytecode = stores_none
