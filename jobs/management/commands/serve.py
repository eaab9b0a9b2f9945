import errno
import os
import shutil
import socket
import ssl
from argparse import ArgumentParser
from ipaddress import ip_address
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management.base import BaseCommand, CommandError
from django.db import connection
from django.urls import reverse

from crawladmin.environment import bracketed, own_names
from crawladmin.serve.main import Plan, become_supervisor
from jobs.engine.system import first_run
from jobs.management.names import WRONG_CALL
from jobs.sample.server import SampleServer
from jobs.store import db_clock


class Command(BaseCommand):
    help = "Run the web console, the workers and beat on this machine."
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--host", default="127.0.0.1", help="address to listen on (127.0.0.1)")
        parser.add_argument("--port", type=int, default=8000, metavar="N", help="(8000)")
        parser.add_argument("--workers", type=int, default=2, metavar="N", help="that fetch (2)")
        parser.add_argument("--certificate", type=Path, metavar="FILE", help="PEM, to serve HTTPS")
        parser.add_argument("--key", type=Path, metavar="FILE", help="unless that file holds it")

    def handle(self, *args: Any, host: str, port: int, workers: int, **options: Any) -> None:
        if not (1 <= workers <= 256 and 1 <= port <= 65535):
            message = "--workers must be from 1 to 256, and --port from 1 to 65535."
            raise CommandError(message, returncode=WRONG_CALL)
        ip, tls = _free_address(host, port), _tls_files(options["certificate"], options["key"])
        names = own_names() if not ip_address(ip).is_loopback else []
        shown = bracketed(socket.gethostname() if ip_address(ip).is_unspecified else host)
        origin = settings.PUBLIC_ORIGIN or f"{'https' if tls else 'http'}://{shown}:{port}"
        # Wake-ups from an earlier run are of no worth, however many it has left.
        shutil.rmtree(settings.HOME / "broker", ignore_errors=True)
        with SampleServer(settings.HOME) as sample:
            first_run.follow_sample(sample.address, db_clock.now())
        plan = Plan(
            str(settings.HOME),
            _roles([ip, str(port), *tls], workers),
            {
                "CRAWLADMIN_HOME": str(settings.HOME),
                "_CRAWLADMIN_NAMES": " ".join([*names, bracketed(host)]),
                "_CRAWLADMIN_TLS": "yes" if tls else "",
            },
            settings.HANG_SECONDS,
            settings.LOGGING,
        )
        welcome = _welcome(origin)
        connection.close()
        become_supervisor(plan, welcome)


def _tls_files(certificate: Path | None, key: Path | None) -> list[str]:
    if not (certificate or key):
        return []
    if certificate is None:
        raise CommandError("--key needs --certificate.", returncode=WRONG_CALL)
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(certificate, key, password="")
    except OSError as error:
        not_pem = "they must be PEM, belong together, and have no passphrase"
        cause = not_pem if isinstance(error, ssl.SSLError) else error.strerror
        told = f"Cannot use the certificate {certificate} and its key {key or 'in it'}: {cause}."
        raise CommandError(told, returncode=WRONG_CALL) from None
    return [str(certificate.absolute()), str((key or certificate).absolute())]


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


def _roles(listening: list[str], workers: int) -> dict[str, list[str]]:
    """The tick and deliveries have workers of their own, so that fetching never holds them up."""
    return {
        "web server": ["web", *listening],
        "tick worker": ["ticker"],
        "delivery worker": ["worker", "deliver,propagate"],
        **{f"fetch worker {n}": ["worker", "fetch,propagate"] for n in range(1, workers + 1)},
    }


def _welcome(origin: str) -> str:
    lines = [
        f"crawladmin is running at {origin}{reverse('dashboard')}",
        f"Its data is in {settings.HOME}. Ctrl-C stops it.",
    ]
    if os.geteuid() == 0:
        lines.append("It runs as root. A user of its own would be safer.")
    if token := first_run.setup_token():
        link = origin + reverse("setup", args=[token])
        lines += ["", "Open this one-time link to make the first administrator:", f"  {link}"]
    return "\n".join(lines)
