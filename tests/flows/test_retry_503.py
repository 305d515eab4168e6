import asyncio

import httpx
import pytest
from starlette.applications import Starlette
from starlette.responses import Response
from starlette.routing import Route

from metaevo.orchestration import retry_503


@pytest.mark.parametrize(("locked", "status"), [(0, 200), (3, 200), (99, 503)])
def test_a_request_that_meets_a_locked_database_is_tried_again_with_its_body(locked, status, monkeypatch):
    monkeypatch.setattr(retry_503, "_RETRIES", 3)
    bodies = []

    async def create(request):
        bodies.append(await request.body())
        if len(bodies) <= locked:
            raise RuntimeError("database is locked")
        return Response(bodies[-1])

    app = Starlette(
        routes=[Route("/", create, methods=["POST"])],
        exception_handlers={Exception: lambda *_: Response(status_code=503)},
    )
    transport = httpx.ASGITransport(retry_503.retrying_503(app), raise_app_exceptions=False)
    reply = asyncio.run(httpx.AsyncClient(transport=transport).post("http://127.0.0.1/", content=b"form"))
    assert reply.status_code == status and bodies == [b"form"] * min(locked + 1, 4)
