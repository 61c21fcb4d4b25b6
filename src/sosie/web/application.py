"""A FastAPI application that reports to nobody."""

from fastapi import FastAPI
from starlette.types import Lifespan


def quiet_application(lifespan: Lifespan[FastAPI] | None = None) -> FastAPI:
    return FastAPI(
        lifespan=lifespan,
        # The generated documentation loads scripts from other sites.
        openapi_url=None,
        redirect_slashes=False,
        # Otherwise a host set up for OpenTelemetry would record the time of every request.
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
