import asyncio

from fastapi import FastAPI
from opentelemetry import trace

from sosie.web.middleware import quiet_application


def test_a_host_s_tracing_sees_no_request(monkeypatch):
    asked = []

    class Provider(trace.TracerProvider):
        def get_tracer(self, *arguments, **options):
            asked.append(arguments)
            return trace.NoOpTracer()

    async def ignore(*_):
        pass

    def traced(app):
        scope = {"type": "http", "method": "GET", "path": "/", "headers": [], "query_string": b""}
        asyncio.run(app(scope, ignore, ignore))
        return bool(asked)

    monkeypatch.setattr(trace, "get_tracer_provider", Provider)
    assert not traced(quiet_application())
    assert traced(FastAPI())
