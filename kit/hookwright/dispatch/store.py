"""The database, the contract and the operator's settings, which every part of the outbox works from."""

import json
import os
import time
from collections.abc import Callable, Iterable
from functools import cached_property

from hookwright.contract import Contract, Profile
from hookwright.dispatch.errors import Conflict, NotFound, check_text
from hookwright.dispatch.guard import Guard, check_proxy
from hookwright.dispatch.routing import Router
from hookwright.dispatch.tables import MIGRATIONS, REMOVED
from hookwright.dispatch.vault import Vault
from hookwright.errors import HookwrightError
from hookwright.storage import Database, Session, open_database
from hookwright.text import shorten

DEFAULT_DATABASE = "hookwright.db"
DEFAULT_OWNER = "default"
DEFAULT_RETENTION_DAYS = 30


def _number(given: float | None, variable: str) -> float | None:
    text = os.environ.get(variable) or None if given is None else given
    try:
        if text is None or 0 < float(text) < 1e12:
            return None if text is None else float(text)
    except ValueError:
        pass
    raise HookwrightError(f"{variable} must be a number above 0, not {text!r}.")


def leave_gap() -> None:
    """Let other writers in between the steps of a long job."""
    time.sleep(0.003)


class Store:
    def __init__(
        self,
        load_contract: Callable[[], Contract],
        database: str | os.PathLike[str] | Database | None,
        *,
        master_key: str | None,
        allow_networks: str | Iterable[str] | None,
        proxy: str | None,
        max_pending: int | None,
        retention_days: float | None,
    ) -> None:
        setting = os.environ.get
        self._load_contract = load_contract
        self.guard = Guard(setting("HOOKWRIGHT_ALLOW_NETWORKS", "") if allow_networks is None else allow_networks)
        proxy = proxy or setting("HOOKWRIGHT_PROXY")
        self.proxy = check_proxy(proxy) if proxy else None
        self._max_pending = _number(max_pending, "HOOKWRIGHT_MAX_PENDING")
        self.retention = (_number(retention_days, "HOOKWRIGHT_RETENTION_DAYS") or DEFAULT_RETENTION_DAYS) * 86400
        if not isinstance(database, Database):
            database = open_database(database or setting("HOOKWRIGHT_DB") or DEFAULT_DATABASE)
        self.database = database
        self.vault = Vault(database, setting("HOOKWRIGHT_MASTER_KEY") if master_key is None else master_key)
        database.migrate("outbox", MIGRATIONS)
        self.vault.check()

    @cached_property
    def contract(self) -> Contract:
        return self._load_contract()

    @cached_property
    def profile(self) -> Profile:
        return self.contract.require_profile()

    @cached_property
    def router(self) -> Router:
        return Router(self.contract)

    @property
    def max_pending(self) -> int | None:
        return self.profile.data.get("max_pending") if self._max_pending is None else int(self._max_pending)

    def check_signature(self, *, adopt: bool = False) -> None:
        """Signing by another contract would fail every delivery, some for good, so the database remembers its own."""
        scheme = self.profile.signature
        ours = json.dumps([str(scheme.at).lower(), scheme.signs, scheme.algorithm, scheme.encoding, scheme.key.decode])
        stored = self.database.one("SELECT value FROM hookwright_settings WHERE name = 'signature'")
        if stored == (ours.encode(),):
            return
        if stored and not adopt and self.database.one("SELECT 1 FROM hookwright_endpoints WHERE state < 2 LIMIT 1"):
            raise Conflict(
                f"the endpoints in {self.database.name} were added under a contract that signs another way, in "
                f"{json.loads(stored[0])[0]}. Use that contract, or another database. If the change is meant, run "
                "`hookwright dispatch --new-signature` once."
            )
        self.database.execute(
            "INSERT INTO hookwright_settings VALUES ('signature', ?1) ON CONFLICT (name) DO UPDATE SET value = ?1",
            (ours.encode(),),
        )


def find_endpoint(session: Session, endpoint_id: str, owner: str, *, lock: bool = False) -> tuple[int, int]:
    """An owner's endpoint, as its number and state."""
    sql = "SELECT seq, state FROM hookwright_endpoints WHERE id = ? AND owner = ?"
    found = endpoint_id.isprintable() and session.one(sql, (endpoint_id, check_text(owner, "owner")))
    if found and lock:
        found = (found[0], lock_endpoint(session, found[0]))
    if not found or found[1] == REMOVED:
        raise NotFound(f"the owner {owner!r} has no endpoint {shorten(endpoint_id)!r}.", "endpoint")
    return found[0], found[1]


def lock_endpoint(session: Session, endpoint: int) -> int:
    """Take the lock that every change to an endpoint or its deliveries needs first, and return its state."""
    session.query("SELECT 1 FROM hookwright_lanes WHERE endpoint = ? {for_update}", (endpoint,))
    return int(session.query("SELECT state FROM hookwright_endpoints WHERE seq = ?", (endpoint,))[0][0])
