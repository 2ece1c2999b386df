"""A receiver as many are first written. It takes real events and refuses a wrong key, so it looks finished."""

import hashlib
import hmac
import json
from collections.abc import Callable
from typing import TYPE_CHECKING

from werkzeug import Request, Response

if TYPE_CHECKING:
    from _typeshed.wsgi import WSGIApplication


def naive_app(header: str, secret: str, act: Callable[[bytes], object]) -> "WSGIApplication":
    seen: set[str] = set()

    @Request.application
    def app(request: Request) -> Response:
        try:
            items = dict(item.split("=") for item in request.headers[header].split(","))
            body = request.get_data()
            expected = hmac.new(secret.encode(), f"{items['t']}.".encode() + body, hashlib.sha256).hexdigest()
            # Fault: the signed time is never compared with the clock.
            # Fault: zip stops at the shorter text, so the start of a signature is enough.
            if not items["v1"] or any(ours != theirs for ours, theirs in zip(expected, items["v1"], strict=False)):
                return Response(status=401)
            event_id = json.loads(body)["id"]
        except (KeyError, ValueError):
            return Response(status=401)
        # Fault: a copy that comes while the action runs is not yet in `seen`.
        if event_id not in seen:
            try:
                act(body)
            except OSError:
                return Response(status=500)
            seen.add(event_id)
        return Response(status=200)

    return app
