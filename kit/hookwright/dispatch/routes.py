"""Endpoints' settings and secrets as a worker needs them, decrypted once for each revision."""

import math
import time
from urllib.parse import urlsplit

from hookwright.dispatch.endpoints import proxy_setting
from hookwright.dispatch.guard import literal_address
from hookwright.dispatch.lanes import Route
from hookwright.dispatch.store import Store
from hookwright.dispatch.tables import ACTIVE
from hookwright.errors import HookwrightError
from hookwright.signing import Signer
from hookwright.storage import Session

MAX_CACHED = 20_000


class Routes:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._cached: dict[int, Route] = {}

    def current(self, session: Session, endpoints: list[int]) -> tuple[dict[int, Route], dict[int, str]]:
        """The routes of those endpoints that are active, and why any of them cannot be read."""
        if len(self._cached) > MAX_CACHED:
            self._cached.clear()
        now, routes, stale, broken = time.time(), {}, [], {}
        sql = "SELECT seq, revision FROM hookwright_endpoints WHERE seq {in_list} AND state = ?"
        for endpoint, revision in session.query(sql, (session.list_of(endpoints), ACTIVE)):
            route = self._cached.get(endpoint)
            if route and route.revision == revision and route.signs_until > now:
                routes[endpoint] = route
            else:
                stale.append(endpoint)
        if not stale:
            return routes, {}
        vault = self._store.vault
        for endpoint, revision, endpoint_id, owner, sealed, concurrency, rate, proxy in session.query(
            """SELECT seq, revision, id, owner, sealed, concurrency, rate_limit,
            (SELECT value FROM hookwright_settings WHERE name = ? || owner)
            FROM hookwright_endpoints WHERE seq {in_list} AND state = ?""",
            (proxy_setting(""), session.list_of(stale), ACTIVE),
        ):
            try:
                private = vault.unseal(sealed, endpoint_id)
                proxy = vault.unseal(proxy, proxy_setting(owner)) if proxy else self._store.proxy
                old = {secret: end for secret, end in private["old"] if end > now}
                signer = Signer(self._store.profile, [private["secret"], *old])
            except HookwrightError as error:
                broken[endpoint] = str(error)
                continue
            until, interval = min(old.values(), default=math.inf), 1 / rate if rate else 0
            url, parts = private["url"], urlsplit(private["url"])
            host = parts.hostname if proxy or not literal_address(parts.hostname) else None
            port = parts.port or (443 if parts.scheme == "https" else 80)
            route = Route(revision, endpoint_id, owner, url, host, port, proxy, signer, until, concurrency, interval)
            routes[endpoint] = self._cached[endpoint] = route
        return routes, broken
