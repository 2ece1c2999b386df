"""Add, change and remove an owner's endpoints."""

import builtins
import os
import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from hookwright.dispatch.cleaning import sweep
from hookwright.dispatch.disablings import disable
from hookwright.dispatch.errors import Invalid, LimitReached, check_number, check_text
from hookwright.dispatch.guard import check_proxy, shown_url
from hookwright.dispatch.paging import PAGE_SIZE, Page, read_cursor
from hookwright.dispatch.routing import Subscription
from hookwright.dispatch.store import DEFAULT_OWNER, Store, find_endpoint
from hookwright.dispatch.tables import ACTIVE, DISABLED, REMOVED
from hookwright.errors import SecretError
from hookwright.outgoing import new_secret
from hookwright.signing import derive_key
from hookwright.storage import Session

DEFAULT_CONCURRENCY = 16
MAX_CONCURRENCY = 256
MAX_DESCRIPTION = 1000
DEFAULT_OVERLAP = 86400
MAX_OVERLAP = 30 * 86400
MAX_OLD_SECRETS = 4

Health = Literal["new", "healthy", "failing", "disabled"]

_SELECT = """SELECT seq, id, owner, url, description, subscription, concurrency, rate_limit, created, state,
    disabled_reason, disabled_at, failures, last_success, last_failure, last_error
    FROM hookwright_endpoints JOIN hookwright_lanes ON endpoint = seq"""


@dataclass(frozen=True, slots=True)
class Endpoint:
    """Times are Unix seconds. The secret is not here: only `add` and `rotate` return it."""

    id: str
    owner: str
    url: str  # any password in it is shown as ***
    description: str
    events: tuple[str, ...]
    filters: Mapping[str, tuple[str, ...]]
    opt_in: tuple[str, ...]
    concurrency: int
    rate_limit: float | None  # requests a second
    created: float
    active: bool
    health: Health  # failing: its latest attempt failed
    disabled_reason: str | None
    disabled_at: float | None
    failures: int  # finally failed deliveries in a row
    last_success: float | None
    last_failure: float | None
    last_error: str | None


def _endpoint(row: tuple[Any, ...]) -> Endpoint:
    chosen, active, success, failure = Subscription.from_json(row[5]), row[9] == ACTIVE, row[13], row[14]
    health: Health = "failing" if (failure or 0) > (success or 0) else "healthy" if success else "new"
    choices = (chosen.events, dict(chosen.filters), chosen.opt_in)
    return Endpoint(*row[1:5], *choices, *row[6:9], active, health if active else "disabled", *row[10:])  # type: ignore[call-arg]


def proxy_setting(owner: str) -> str:
    return f"proxy of {owner}"


class Endpoints:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._database = store.database

    def add(
        self,
        url: str,
        events: Iterable[str] = (),
        *,
        owner: str = DEFAULT_OWNER,
        description: str = "",
        filters: Mapping[str, Iterable[str | int]] | None = None,
        opt_in: Iterable[str] = (),
        concurrency: int = DEFAULT_CONCURRENCY,
        rate_limit: float | None = None,
        secret: str | None = None,
        max_endpoints: int | None = None,
    ) -> tuple[Endpoint, str]:
        """Add an endpoint, and return it with its secret, which is never shown again. No events means everything."""
        check_text(owner, "owner")
        _check_details(description, concurrency, rate_limit)
        subscription = self._store.router.subscription(events, filters or {}, opt_in)
        url, secret, endpoint_id = self._checked_url(url), self._secret(secret), f"ep_{os.urandom(12).hex()}"
        self._store.check_signature()
        sealed = self._store.vault.seal({"url": url, "secret": secret, "old": []}, endpoint_id)
        details = (description, subscription.to_json(), sealed, concurrency, rate_limit or None)
        with self._database.transaction() as session:
            if max_endpoints is not None:
                session.lock(f"endpoints {owner}")
                count = "SELECT count(*) FROM hookwright_endpoints WHERE owner = ? AND state < 2"
                if session.query(count, (owner,))[0][0] >= max_endpoints:
                    raise LimitReached(f"an owner may have at most {max_endpoints:,} endpoints. Remove one first.")
            (number,) = session.query(
                """INSERT INTO hookwright_endpoints
                (id, owner, url, description, subscription, sealed, concurrency, rate_limit, created)
                VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?) RETURNING seq""",
                (endpoint_id, owner, shown_url(url), *details, time.time()),
            )
            session.execute("INSERT INTO hookwright_lanes (endpoint) VALUES (?)", number)
            return _read(session, number[0]), secret

    def get(self, endpoint_id: str, *, owner: str = DEFAULT_OWNER) -> Endpoint:
        with self._database.session() as session:
            return _read(session, find_endpoint(session, endpoint_id, owner)[0])

    def list(self, *, owner: str = DEFAULT_OWNER, limit: int = PAGE_SIZE, cursor: str | None = None) -> Page[Endpoint]:
        """Oldest first."""
        rows = self._database.query(
            f"{_SELECT} WHERE owner = ? AND state < 2 AND seq > ? ORDER BY seq LIMIT ?",
            (check_text(owner, "owner"), read_cursor(cursor, limit) or 0, limit + 1),
        )
        return Page([_endpoint(row) for row in rows[:limit]], str(rows[limit - 1][0]) if len(rows) > limit else None)

    def owners(self) -> builtins.list[str]:
        """Everyone who has an endpoint. This is for the operator."""
        rows = self._database.query("SELECT DISTINCT owner FROM hookwright_endpoints WHERE state < 2")
        return sorted(row[0] for row in rows)

    def edit(
        self,
        endpoint_id: str,
        *,
        owner: str = DEFAULT_OWNER,
        url: str | None = None,
        events: Iterable[str] | None = None,
        description: str | None = None,
        filters: Mapping[str, Iterable[str | int]] | None = None,
        opt_in: Iterable[str] | None = None,
        concurrency: int | None = None,
        rate_limit: float | None = None,
        active: bool | None = None,
    ) -> Endpoint:
        """Change what is given. A rate limit of 0 removes it.

        `active=True` revives a disabled endpoint. What was held for it meanwhile is sent by `resend_failed`.
        """
        unchanged = self.get(endpoint_id, owner=owner).url
        _check_details(description or "", DEFAULT_CONCURRENCY if concurrency is None else concurrency, rate_limit)
        changes: dict[str, Any] = {"description": description, "concurrency": concurrency}
        changes = {column: value for column, value in changes.items() if value is not None}
        if rate_limit is not None:
            changes["rate_limit"] = rate_limit or None
        if url is not None and url != unchanged:
            url = self._checked_url(url)
            changes["url"] = shown_url(url)
            self._store.vault.unlock()
        with self._database.transaction() as session:
            number, state = find_endpoint(session, endpoint_id, owner, lock=True)
            if "url" in changes:
                changes["sealed"] = self._store.vault.seal(self._unseal(session, number) | {"url": url}, endpoint_id)
            if (events, filters, opt_in) != (None, None, None):
                old = _read(session, number)
                changes["subscription"] = self._store.router.subscription(
                    old.events if events is None else events,
                    old.filters if filters is None else filters,
                    old.opt_in if opt_in is None else opt_in,
                ).to_json()
            if active and state == DISABLED:
                changes |= {"state": ACTIVE, "disabled_reason": None, "disabled_at": None}
                session.execute("UPDATE hookwright_lanes SET failures = 0 WHERE endpoint = ?", (number,))
            elif active is False and state == ACTIVE:
                disable(session, number, "disabled on request")
            _update(session, number, changes)
            edited = _read(session, number)
        if not edited.active:
            sweep(self._store, number)
        return edited

    def rotate(
        self, endpoint_id: str, *, owner: str = DEFAULT_OWNER, overlap: float | None = None, secret: str | None = None
    ) -> str:
        """Return a new secret, which signs at once.

        Where the profile allows several signatures, the old one also signs for `overlap` seconds: a day by default.
        """
        profile, now = self._store.profile, time.time()
        if overlap is None:
            overlap = DEFAULT_OVERLAP if profile.signature.multiple else 0
        check_number(overlap, "overlap", 0, MAX_OVERLAP, whole=False)
        if overlap and not profile.signature.multiple:
            raise Invalid(f"{profile.title} sends one signature, so secrets cannot overlap.", "overlap")
        secret = self._secret(secret)
        self.get(endpoint_id, owner=owner)
        self._store.check_signature()
        self._store.vault.unlock()
        with self._database.transaction() as session:
            number, _ = find_endpoint(session, endpoint_id, owner, lock=True)
            private = self._unseal(session, number)
            earlier = [(private["secret"], now + overlap), *private["old"]]
            old = [(each, min(end, now + overlap)) for each, end in earlier if overlap and end > now]
            private |= {"secret": secret, "old": old[:MAX_OLD_SECRETS]}
            _update(session, number, {"sealed": self._store.vault.seal(private, endpoint_id)})
        return secret

    def remove(self, endpoint_id: str, *, owner: str = DEFAULT_OWNER) -> None:
        """Remove an endpoint, with its secret, its pending deliveries and its log."""
        with self._database.transaction() as session:
            number, _ = find_endpoint(session, endpoint_id, owner, lock=True)
            _update(session, number, {"state": REMOVED, "url": "", "description": "", "sealed": b""})
        sweep(self._store, number)

    def set_proxy(self, proxy: str | None, *, owner: str = DEFAULT_OWNER) -> None:
        """Send an owner's deliveries through a proxy of their own, or with None stop. This is for the operator."""
        name = proxy_setting(check_text(owner, "owner"))
        sealed = None if proxy is None else self._store.vault.seal(check_proxy(proxy), name)
        with self._database.transaction() as session:
            session.lock(name)
            session.execute("DELETE FROM hookwright_settings WHERE name = ?", (name,))
            if sealed:
                session.execute("INSERT INTO hookwright_settings VALUES (?, ?)", (name, sealed))
            sql = "UPDATE hookwright_endpoints SET revision = revision + 1 WHERE owner = ? AND state < 2"
            session.execute(sql, (owner,))

    def _checked_url(self, url: str) -> str:
        return self._store.guard.check_url(url, self._store.profile.data.get("url", {}))

    def _secret(self, given: str | None) -> str:
        if given is None:
            return new_secret(self._store.profile)
        try:
            derive_key(self._store.profile.signature.key, given)
        except SecretError as error:
            raise Invalid(str(error), "secret") from None
        return given

    def _unseal(self, session: Session, number: int) -> dict[str, Any]:
        (row,) = session.query("SELECT sealed, id FROM hookwright_endpoints WHERE seq = ?", (number,))
        return dict(self._store.vault.unseal(*row))


def _check_details(description: str, concurrency: int, rate_limit: float | None) -> None:
    if not isinstance(description, str) or len(description) > MAX_DESCRIPTION:
        raise Invalid(f"the description must be text of at most {MAX_DESCRIPTION:,} characters.", "description")
    if any(char == "\0" or "\ud800" <= char <= "\udfff" for char in description):
        raise Invalid("the description holds a NUL or a broken character. Remove it.", "description")
    check_number(concurrency, "concurrency", 1, MAX_CONCURRENCY)
    if rate_limit:
        check_number(rate_limit, "rate_limit", 0.001, 100_000, whole=False)


def _read(session: Session, number: int) -> Endpoint:
    return _endpoint(session.query(f"{_SELECT} WHERE seq = ?", (number,))[0])


def _update(session: Session, number: int, changes: Mapping[str, Any]) -> None:
    """A new revision tells workers to read the endpoint again."""
    columns = "".join(f"{column} = ?, " for column in changes)
    sql = f"UPDATE hookwright_endpoints SET {columns}revision = revision + 1 WHERE seq = ?"
    session.execute(sql, (*changes.values(), number))
