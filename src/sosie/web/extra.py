"""The servers' libraries are an optional install."""

from importlib.util import find_spec

from sosie.errors import InputError


def require_servers() -> None:
    for library in ("fastapi", "uvicorn"):
        if find_spec(library) is None:
            raise InputError(f"Serving needs {library}. Run: pip install 'sosie[servers]'")
