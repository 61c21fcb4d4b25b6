import asyncio

from starlette.requests import Request
from starlette.responses import Response

from sosie.web.middleware import CallLimiter, CallLimits, RateLimit


async def echo(scope, receive, send):
    assert scope["client"] is None
    await Response(await Request(scope, receive).body())(scope, receive, send)


def call(guard, *chunks, ends=True):
    messages = [{"type": "http.request", "body": c, "more_body": True} for c in chunks]
    messages += [{"type": "http.request"}] if ends else []
    sent = []

    async def receive():
        return messages.pop(0) if messages else await asyncio.Future()

    async def send(message):
        sent.append(message)

    asyncio.run(guard({"type": "http", "client": ("127.0.0.1", 1)}, receive, send))
    assert (b"referrer-policy", b"no-referrer") in sent[0]["headers"]
    return sent[0]["status"], sent[1]["body"]


def test_bodies_are_limited_in_size_and_time_and_requests_in_number():
    guard = CallLimiter(
        echo, CallLimits(body_bytes=4, requests=3, seconds=10**9, body_seconds=0.01)
    )
    assert call(guard, b"ab", b"cd") == (200, b"abcd")
    assert call(guard, b"ab", b"cde", ends=False)[0] == 413
    assert call(guard, b"ab", ends=False)[0] == 408
    assert call(guard)[0] == 429


def test_the_rate_is_by_address_and_by_window():
    rate = RateLimit(requests=2, seconds=10)
    assert [rate.admits("one", now) for now in (0, 1, 9)] == [True, True, False]
    assert rate.admits("two", 9) or rate.admits("three", 9)
    assert rate.admits("one", 10)
