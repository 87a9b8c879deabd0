"""Datasette over `scores.db`, with a thumbnail in each `sha256` cell."""

import asyncio
import re
import socket
from contextlib import suppress
from pathlib import Path
from typing import Any

import uvicorn
from datasette import Response, hookimpl
from datasette.app import Datasette
from datasette.plugins import pm
from markupsafe import Markup

from overpaint.db import FILENAME, queries
from overpaint.inputs.sources import Source, absolute, read_content
from overpaint.output import previews
from overpaint.runtime.errors import BadImage

_DIGEST = "[0-9a-f]{64}"


class Thumbnails:
    __name__ = "overpaint-thumbnails"

    def __init__(self, out: Path) -> None:
        self.out = out

    @hookimpl  # type: ignore[untyped-decorator]
    def render_cell(self, value: object, column: str) -> Markup | None:
        if column != "sha256" or not re.fullmatch(_DIGEST, str(value)):
            return None
        return Markup('<img src="/-/thumbnail/{0}" alt="{0}" title="{0}" loading="lazy" height="120">').format(value)

    @hookimpl  # type: ignore[untyped-decorator]
    def register_routes(self) -> list[tuple[str, object]]:
        async def thumbnail(request: Any) -> Any:
            content = await asyncio.to_thread(self._draw, request.url_vars["sha256"])
            return Response(content, content_type="image/jpeg") if content else Response.text("Not there", 404)

        return [(f"^/-/thumbnail/(?P<sha256>{_DIGEST})$", thumbnail)]

    def _draw(self, sha256: str) -> bytes | None:
        """Only from a scanned file that still has this content."""
        with queries.reading(self.out) as db:
            for path in queries.path_of(db, sha256):
                with suppress(BadImage):
                    return previews.thumbnail(read_content(Source(absolute(path), sha256=sha256)))
        return None


def browse(out: Path, port: int) -> None:
    with queries.reading(out):
        pm.register(Thumbnails(out))
    database = Path(FILENAME).stem
    metadata = {"title": "Overpaint", "databases": {database: {"queries": dict(queries.NAMED)}}}
    pages = Datasette([str(out / FILENAME)], metadata=metadata, settings={"sql_time_limit_ms": 10_000}).app()

    async def app(scope: Any, receive: Any, send: Any) -> None:
        # Any web page can point a name of its own at loopback, and would then be allowed to read the answers.
        host = dict(scope.get("headers", [])).get(b"host", b"").partition(b":")[0]
        if scope["type"] == "http" and host not in (b"127.0.0.1", b"localhost"):
            return await Response.text("Open this as 127.0.0.1", 403).asgi_send(send)
        await pages(scope, receive, send)

    with socket.create_server(("127.0.0.1", port)) as listener:
        print(f"Open http://127.0.0.1:{listener.getsockname()[1]}/{database}/results. Ctrl-C stops it.", flush=True)
        uvicorn.Server(uvicorn.Config(app, log_config=None, log_level="critical")).run([listener])
