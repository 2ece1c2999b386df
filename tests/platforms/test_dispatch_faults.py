"""Real worker processes, killed and starved, on both stores."""

# ruff: noqa: F401, F811
import json
import os
import random
import resource
import signal
import subprocess
import time
from collections import Counter

import pytest

from hookwright.dispatch import Outbox
from tests.dispatch.conftest import receiver
from tests.dispatch.support import LOOPBACK, MASTER_KEY, drain, write_contract, zone
from tests.platforms.nginx import Nginx
from tests.platforms.postgres import postgres
from tests.support import HOOKWRIGHT, wait_until


class Site:
    def __init__(self, folder, target):
        schema = write_contract(folder, timeout=60, retry={"delays": [0.05] * 30})
        self.outbox = Outbox(schema, target, master_key=MASTER_KEY, allow_networks=LOOPBACK)
        self.env = os.environ | {"HOOKWRIGHT_DB": target, "HOOKWRIGHT_SCHEMA": str(schema)}
        self.env |= {"HOOKWRIGHT_MASTER_KEY": MASTER_KEY, "HOOKWRIGHT_ALLOW_NETWORKS": LOOPBACK}
        self.workers = []

    def load(self, url, events, owners=8, concurrency=16):
        ids = set()
        for owner in map(str, range(owners)):
            self.outbox.endpoints.add(url, owner=owner, concurrency=concurrency)
            ids |= {each.id for each in self.outbox.publish_many([zone()] * (events // owners), owner=owner)}
        return ids

    def worker(self, *options):
        command = [*HOOKWRIGHT, "dispatch", "--quiet", *options]
        self.workers.append(subprocess.Popen(command, env=self.env, stdout=subprocess.PIPE, text=True))
        return self.workers[-1]


@pytest.fixture(params=["sqlite", "postgres"])
def site(request, tmp_path):
    sqlite = request.param == "sqlite"
    site = Site(tmp_path, str(tmp_path / "outbox.db") if sqlite else request.getfixturevalue("postgres").new_database())
    yield site
    for worker in site.workers:
        worker.kill()
        worker.communicate()
    site.outbox.close()


def fail_at_random(receiver):
    """Returns the list of the ids that the receiver has accepted."""
    accepted, dice = [], random.Random(1)

    def answer(request):
        if (status := dice.choices([200, 500, 429, None], [90, 7, 2, 1])[0]) == 200:
            accepted.append(request.payload["id"])
        return status

    receiver.answer = answer
    return accepted


def test_twenty_kills_lose_none_of_twenty_thousand_events(site, receiver):
    accepted, ids, dice = fail_at_random(receiver), site.load(receiver.url, 20_000), random.Random(2)
    for _ in range(20):
        goal, worker = len(accepted) + dice.randrange(50, 500), site.worker("--lease", "1")
        wait_until(lambda goal=goal: len(accepted) >= goal, 60, 0.005)
        worker.kill()
        worker.wait()
    assert site.outbox.counts.totals().pending > 0
    assert site.worker("--until-idle").wait(180) == 0
    totals = site.outbox.counts.totals()
    assert (set(accepted), totals.succeeded, totals.pending) == (ids, 20_000, 0)


@pytest.mark.parametrize("site", ["postgres"], indirect=True)
def test_workers_ride_out_a_restart_and_a_crash_of_postgresql(site, receiver, postgres):
    accepted, ids = fail_at_random(receiver), site.load(receiver.url, 20_000)
    workers = [site.worker("--until-idle") for _ in range(2)]
    for goal, mode in ((2000, "fast"), (9000, "immediate")):
        wait_until(lambda goal=goal: len(accepted) >= goal, 120)
        postgres.stop(mode)
        time.sleep(1)
        postgres.start()
        assert len(set(accepted)) < len(ids)
    assert [worker.wait(180) for worker in workers] == [0, 0]
    totals = site.outbox.counts.totals()
    assert (set(accepted), totals.succeeded, totals.pending) == (ids, 20_000, 0)


def test_four_workers_share_the_work_and_send_no_duplicate(site, receiver):
    # A receiver that is swamped into timeouts gets repeats, and rightly, so it is sent few requests at once.
    accepted, ids = fail_at_random(receiver), site.load(receiver.url, 10_000, owners=200, concurrency=1)
    workers = [site.worker("--until-idle") for _ in range(4)]
    shares = [int(worker.communicate(timeout=180)[0].split()[0].replace(",", "")) for worker in workers]
    assert Counter(accepted) == Counter(ids)
    assert sum(shares) == 10_000 and max(shares) < 10_000


@pytest.mark.parametrize("site", ["sqlite"], indirect=True)
def test_by_default_a_dead_workers_deliveries_resume_within_a_minute(site, receiver):
    receiver.answer = lambda request: time.sleep(1) or 200
    site.load(receiver.url, 1, owners=1)
    first = site.worker()
    wait_until(lambda: receiver.requests)
    first.kill()
    assert site.worker("--until-idle").wait(60) == 0
    assert len(receiver.requests) == 2


def test_sigterm_finishes_and_records_the_requests_under_way(site, receiver):
    receiver.answer = lambda request: time.sleep(1) or 200
    site.load(receiver.url, 500, owners=1)
    worker = site.worker()
    wait_until(lambda: receiver.requests)
    worker.send_signal(signal.SIGTERM)
    assert worker.wait(30) == 0
    assert site.outbox.counts.totals().succeeded == len(receiver.requests) < 500


@pytest.mark.parametrize("site", ["sqlite"], indirect=True)
def test_when_files_cannot_grow_publish_fails_loudly_and_what_it_accepted_is_intact(site, receiver):
    site.outbox.endpoints.add(receiver.url)

    def publish(count):
        return subprocess.run(
            [*HOOKWRIGHT, "publish", "--json", "-"],
            input=(json.dumps(zone(data={"text": "x" * 1000})) + "\n") * count,
            env=site.env,
            capture_output=True,
            text=True,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2_000_000, 2_000_000)),
        )

    done = publish(5000)  # so many wait in a temporary file, which fills first
    assert (done.returncode, done.stdout) == (2, "") and "Nothing was stored" in done.stderr
    done = publish(3000)
    accepted = {json.loads(line)["id"] for line in done.stdout.splitlines()}
    assert done.returncode == 2 and "disk" in done.stderr and f"The first {len(accepted):,} events" in done.stderr
    assert site.outbox.database.one("PRAGMA integrity_check") == ("ok",)
    drain(site.outbox)
    assert {request.payload["id"] for request in receiver.requests} == accepted


@pytest.mark.parametrize("site", ["sqlite"], indirect=True)
def test_certificates_are_verified(site, tmp_path, monkeypatch):
    with Nginx(tmp_path) as nginx:
        outbox = site.outbox
        outbox.endpoints.add(nginx.tls_url)
        outbox.endpoints.add(nginx.tls_url.replace("localhost", "127.0.0.1"))

        def outcomes():
            deliveries = outbox.publish(zone()).deliveries
            drain(outbox)
            return [outbox.deliveries.get(each).last_attempt.outcome for each in deliveries]

        assert all("certificate" in outcome for outcome in outcomes())
        monkeypatch.setenv("SSL_CERT_FILE", str(nginx.certificate))
        trusted, wrong_name = outcomes()
        assert trusted == "HTTP 204" and "subject name" in wrong_name
