"""The two ways to run crawladmin, each with the faults that can befall it."""

import contextlib
import os
import shutil
import subprocess
import tempfile
import threading
import time
import uuid
from pathlib import Path

import psutil
import pytest
from celery import Celery

from tests.cluster.services import PgBouncer, Postgres, RabbitMq, Redis
from tests.installation import Installation

LEASE_SECONDS = 4
_QUEUES = {"tick": "tick", "turn": "fetch", "advance": "propagate", "deliver": "deliver"}


def _tell_of_the_disk(error, *_):
    if error is None:
        pytest.skip("The disk was not filled, since mounting one needs root.")


class Rig(contextlib.ExitStack):
    """Where it may mount one, its data lies on a small disk, which can then be filled."""

    def __init__(self, folder, **environment):
        super().__init__()
        self.folder, self._environment = folder, environment
        self.frozen = set()

    def __enter__(self):
        super().__enter__()
        with contextlib.ExitStack() as undoing:
            undoing.push(self)
            self.folder.mkdir(parents=True, exist_ok=True)
            self.disk = Path(self.enter_context(tempfile.TemporaryDirectory()))
            mount = ["mount", "-t", "tmpfs", "-o", "size=250m", "tmpfs", self.disk]
            self.can_fill = not subprocess.run(mount, capture_output=True).returncode
            if self.can_fill:
                self.callback(subprocess.run, ["umount", "--lazy", self.disk], check=True)
            else:
                self.push(_tell_of_the_disk)
            self.disk.chmod(0o755)
            self.set_up()
            undoing.pop_all()
        return self

    def install(self, **environment):
        self.installation = installation = Installation(self.folder, **environment)
        installation.home = self.disk / "home"
        installation.environment |= {"CRAWLADMIN_HOME": str(installation.home), **self._environment}
        self.enter_context(installation)
        self.callback(self.thaw)

    @property
    def faults(self):
        usual = [self.kill_a_worker, self.kill_beat, self.freeze_a_worker, self.flush_the_broker]
        return [*usual, self.deliver_twice, *[self.fill_the_disk] * self.can_fill]

    def freeze_a_worker(self, dice):
        """It sleeps on through the next faults, until well after its leases have ended."""
        workers = [process for process in self.workers() if process not in self.frozen]
        with contextlib.suppress(psutil.Error, IndexError):
            worker = dice.choice(workers)
            family = {worker, *worker.children()}
            self.frozen |= family
            for member in family:
                member.suspend()
            threading.Timer(LEASE_SECONDS + 2, self.thaw, [family]).start()

    def thaw(self, family=None):
        for member in family or set(self.frozen):
            with contextlib.suppress(psutil.Error):
                member.resume()
            self.frozen.discard(member)

    def kill_a_worker(self, dice):
        with contextlib.suppress(psutil.Error, IndexError):
            worker = dice.choice(self.workers())
            for member in (worker, *worker.children()):
                member.kill()

    def deliver_twice(self, dice):
        with Celery(set_as_current=False) as app:
            app.conf.update(self.broker_settings)
            for task, queue in _QUEUES.items():
                task_id = str(uuid.uuid4())
                for _ in range(2):
                    route = {"queue": queue, "exchange": queue, "routing_key": queue}
                    app.send_task(f"jobs.tasks.{task}", task_id=task_id, **route)

    def fill_the_disk(self, dice):
        with (self.disk / "ballast").open("wb", buffering=0) as ballast:
            for _ in range(60):  # whatever comes free is taken again
                for size in (2**23, 2**12):
                    with contextlib.suppress(OSError):
                        while ballast.write(bytes(size)):
                            pass
                time.sleep(0.05)
        (self.disk / "ballast").unlink()

    def look_after(self):
        """What systemd would do."""


class OneMachine(Rig):
    def set_up(self):
        self.install(DATABASE_URL="")
        folder = {"folder": str(self.installation.home / "broker")}
        self.broker_settings = {
            "broker_url": "filesystem://localhost",
            "broker_transport": "crawladmin.broker:Transport",
            "broker_transport_options": folder,
        }
        self.installation.skip_migrating().serve()

    def workers(self):
        names = ("fetch-worker-1", "fetch-worker-2", "delivery-worker")
        return list(filter(None, map(self.installation.child, names)))

    def kill_beat(self, dice):
        with contextlib.suppress(psutil.Error, AttributeError):
            self.installation.child("tick-worker").kill()

    def flush_the_broker(self, dice):
        shutil.rmtree(self.installation.home / "broker", ignore_errors=True)


class Cluster(Rig):
    """PostgreSQL behind PgBouncer, and Redis or, with CLUSTER_BROKER=rabbitmq, RabbitMQ."""

    roles = (
        ("beat",),
        ("worker", "--pool=solo", "--queues=tick,deliver"),
        ("worker", "--pool=solo", "--queues=fetch,propagate"),
        ("worker", "--concurrency=1", "--queues=fetch,propagate,deliver"),
    )

    def set_up(self):
        def service(kind, *arguments):
            place = self.disk / kind.__name__, self.folder / f"{kind.__name__}.log"
            return self.enter_context(kind(*place, *arguments))

        self.postgres = service(Postgres)
        self.broker = service(RabbitMq if os.environ.get("CLUSTER_BROKER") == "rabbitmq" else Redis)
        self.broker_settings = {"broker_url": self.broker.url}
        self.install(DATABASE_URL=self.postgres.url, CELERY_BROKER_URL=self.broker.url)
        bouncer, environment = service(PgBouncer, self.postgres), self.installation.environment
        name = environment["DATABASE_URL"].rpartition("/")[2]
        environment["DATABASE_URL"] = bouncer.url.removesuffix("postgres") + name
        self.callback(self.installation.stop)  # before what it needs
        self.running = {}
        self.look_after()

    @property
    def faults(self):
        return [*super().faults, self.restart_postgres]

    def look_after(self):
        for service in (self.postgres, self.broker):
            if service.process.poll() is not None:  # as on a full disk
                service.start()
        for number, role in enumerate(self.roles):
            process = self.running.get(number)
            # Only what a fault has killed: the rest must find their way back by themselves.
            assert process is None or process.poll() in (None, -9), role
            if process is None or process.poll():
                name = [f"--hostname={number}"] * (role[0] == "worker")
                self.running[number] = self.installation.celery(*role, *name)

    def workers(self):
        return [psutil.Process(p.pid) for n, p in self.running.items() if n and p.poll() is None]

    def kill_beat(self, dice):
        self.running[0].kill()

    def flush_the_broker(self, dice):
        """It keeps nothing over a restart."""
        self.broker.restart()

    def restart_postgres(self, dice):
        self.postgres.restart()
