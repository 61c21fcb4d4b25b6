"""Libraries that are an optional install."""

from importlib.util import find_spec

from sosie.errors import InputError

LIBRARIES = {
    "cluster": ("distributed", "cryptography"),
    "pandas": ("pandas", "pyarrow"),
    "servers": ("fastapi", "uvicorn", "cryptography"),
    "stats-formats": ("pyreadstat",),
}


def has_extra(extra: str) -> bool:
    return all(map(find_spec, LIBRARIES[extra]))


def require_extra(extra: str, job: str) -> None:
    if not has_extra(extra):
        raise InputError(
            f"{job} needs the extra {extra!r}. In the checkout of sosie, run: "
            f'pip install ".[{extra}]" (for a wheel, put its path in place of the dot).'
        )
