"""The servers' libraries are an optional install."""

from importlib.util import find_spec

from sosie.errors import InputError


def require_servers() -> None:
    _require("Serving", "fastapi", "uvicorn")


def require_signatures() -> None:
    _require("Signing or verifying", "cryptography")


def _require(job: str, *libraries: str) -> None:
    for library in libraries:
        if find_spec(library) is None:
            raise InputError(f"{job} needs {library}. Run: pip install 'sosie[servers]'")
