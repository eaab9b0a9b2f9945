import errno
import os
import signal
import socket
import tempfile
import threading
import time
from argparse import ArgumentParser
from ipaddress import ip_address
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management.base import BaseCommand, CommandError
from django.db import connection
from django.urls import reverse
from django.utils import timezone

from crawladmin.environment import bracketed, own_names
from crawladmin.serve.supervisor import Child, Supervisor
from jobs.engine import first_run
from jobs.management.names import WRONG_CALL
from jobs.sample.server import SampleServer


class Command(BaseCommand):
    help = "Run the web console, the workers and beat on this machine."
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--host", default="127.0.0.1", help="address to listen on (127.0.0.1)")
        parser.add_argument("--port", type=int, default=8000, metavar="N", help="(8000)")
        parser.add_argument("--workers", type=int, default=2, metavar="N", help="that fetch (2)")

    def handle(self, *args: Any, host: str, port: int, workers: int, **options: Any) -> None:
        if not (1 <= workers <= 256 and 1 <= port <= 65535):
            message = "--workers must be from 1 to 256, and --port from 1 to 65535."
            raise CommandError(message, returncode=WRONG_CALL)
        ip = _free_address(host, port)
        everywhere = ip_address(ip).is_unspecified
        names = own_names() if not ip_address(ip).is_loopback else []
        shown = bracketed(socket.gethostname() if everywhere else host)
        url = settings.PUBLIC_URL or f"http://{shown}:{port}"

        stopping = threading.Event()
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            if signal.getsignal(number) != signal.SIG_IGN or number != signal.SIGHUP:  # nohup
                signal.signal(number, lambda *_: stopping.set())
        with SampleServer(settings.HOME) as sample, tempfile.TemporaryDirectory() as pulses:
            first_run.follow_sample(sample.address, timezone.now())
            welcome = _welcome(url)
            connection.close()
            children = _children(Path(pulses), ip, port, workers, [*names, bracketed(host)])
            supervisor = Supervisor(children, settings.HANG_SECONDS)
            try:
                while not stopping.is_set():
                    supervisor.look_after(time.monotonic())
                    if welcome and children[0].last_pulse:
                        self._say(welcome)
                        welcome = ""
                    time.sleep(0.25)
            finally:
                supervisor.stop()
        self._say("Stopped. Unfinished crawls go on at the next start.")

    def _say(self, text: str) -> None:
        self.stdout.write(text)
        self.stdout.flush()


def _free_address(host: str, port: int) -> str:
    """The web server shares its port with any other that allows it, so this has to look first."""
    try:
        found = socket.getaddrinfo(host.strip("[]"), port, type=socket.SOCK_STREAM)
        family, _, _, _, address = min(found, key=lambda entry: entry[0] != socket.AF_INET)
        socket.create_server(address, family=family).close()
    except (OSError, UnicodeError) as error:
        if getattr(error, "errno", None) == errno.EADDRINUSE:
            raise CommandError(f"Port {port} is in use. Choose another with --port.") from None
        cause = getattr(error, "strerror", None) or "it is not a host name"
        raise CommandError(f"Cannot listen on {host}:{port}: {cause}.") from None
    return str(address[0])


def _children(pulses: Path, ip: str, port: int, workers: int, names: list[str]) -> list[Child]:
    """The tick and deliveries have workers of their own, so that fetching never holds them up."""
    roles = {
        "web server": ["web", ip, str(port)],
        "beat": ["beat"],
        "tick worker": ["worker", "tick"],
        "delivery worker": ["worker", "deliver,propagate"],
        **{f"fetch worker {n}": ["worker", "fetch,propagate"] for n in range(1, workers + 1)},
    }
    environment = {"_CRAWLADMIN_NAMES": " ".join(names), "CRAWLADMIN_HOME": str(settings.HOME)}
    return [
        Child(name, arguments, pulses / name.replace(" ", "-"), environment=environment)
        for name, arguments in roles.items()
    ]


def _welcome(url: str) -> str:
    lines = [
        f"crawladmin is running at {url}/",
        f"Its data is in {settings.HOME}. Ctrl-C stops it.",
    ]
    if os.geteuid() == 0:
        lines.append("It runs as root. A user of its own would be safer.")
    if token := first_run.setup_token():
        link = url + reverse("setup", args=[token])
        lines += ["", "Open this one-time link to make the first administrator:", f"  {link}"]
    return "\n".join(lines)
