"""What the API and the pages both need of a request."""

from typing import Annotated

from fastapi import Depends, Request, Response
from starlette.requests import ClientDisconnect

from hookwright.panel.catalogue import Download
from hookwright.panel.errors import Malformed, TooLarge
from hookwright.panel.service import Panel

MAX_BODY = 2**20


def panel_of(request: Request) -> Panel:
    panel: Panel = request.app.state.panel
    return panel


async def _panel(request: Request) -> Panel:  # a plain function would cost a trip to a thread
    return panel_of(request)


ThePanel = Annotated[Panel, Depends(_panel)]


async def read_body(request: Request, limit: int = MAX_BODY) -> bytes:
    declared, body = request.headers.get("content-length", ""), bytearray()
    try:
        if not (declared.isdecimal() and int(declared) > limit):
            async for chunk in request.stream():
                body += chunk
                if len(body) > limit:
                    break
            else:
                return bytes(body)
    except ClientDisconnect:
        raise Malformed("the body was cut short.", "body") from None
    raise TooLarge(f"the body is larger than the limit of {limit // 2**20} MiB.", "body")


def attachment(download: Download) -> Response:
    disposition = f'attachment; filename="{download.name}"'
    return Response(download.content, media_type="application/zip", headers={"Content-Disposition": disposition})
