"""Reading the environment variables, each with a one-line error."""

import contextlib
import dataclasses
import math
import os
import re
import socket
from ipaddress import ip_network
from pathlib import Path
from typing import Any

import environ
import psutil
from ada_url import URL
from django.core.exceptions import ImproperlyConfigured

from crawladmin.sqlite.library import require_fit
from jobs.policy.addresses.ip_guard import Network
from jobs.policy.common.limits import Limits, variable

LOOPBACK_NAMES = ["localhost", "127.0.0.1", "[::1]"]


def positive_number(name: str, default: float, above: float = 0) -> float:
    text = os.environ.get(name, "").strip()
    try:
        value = float(text) if text else default
    except ValueError:
        value = above
    if not above < value < math.inf:
        raise ImproperlyConfigured(f"{name} must be a number above {above:g}, not “{text}”.")
    return value


def one_of(name: str, *choices: str) -> str:
    """The first is the default."""
    if (text := os.environ.get(name, "").strip().lower() or choices[0]) not in choices:
        raise ImproperlyConfigured(f"{name} must be one of {', '.join(choices)}, not “{text}”.")
    return text


def limits() -> Limits:
    values: dict[str, Any] = {}
    for field in dataclasses.fields(Limits):
        value = positive_number(variable(field.name), getattr(Limits, field.name))
        values[field.name] = math.ceil(value) if field.type is int else value
    return Limits(**values)


def ocr_languages() -> tuple[str, ...]:
    text = os.environ.get("CRAWLADMIN_OCR_LANGUAGES", "")
    if not re.fullmatch(r"[\w/+,\s-]*", text):
        raise ImproperlyConfigured(
            f"CRAWLADMIN_OCR_LANGUAGES must list Tesseract’s languages like deu+eng, not “{text}”."
        )
    return tuple(re.findall(r"[\w/-]+", text))


def allowed_networks() -> list[Network]:
    names = os.environ.get("CRAWLADMIN_ALLOWED_NETWORKS", "").replace(",", " ").split()
    try:
        return [ip_network(name, strict=False) for name in names]
    except ValueError as error:
        raise ImproperlyConfigured(
            f"CRAWLADMIN_ALLOWED_NETWORKS must list networks like 10.0.0.0/8: {error}."
        ) from None


def roots(variable: str) -> list[Path]:
    names = os.environ.get(variable, "").replace(",", os.pathsep).split(os.pathsep)
    roots = [Path(name.strip()).expanduser() for name in names if name.strip()]
    if relative := [root for root in roots if not root.is_absolute()]:
        raise ImproperlyConfigured(
            f"{variable} must list full paths like /srv/share:/mnt, not “{relative[0]}”."
        )
    return roots


def public_url() -> URL | None:
    """As a browser spells it, which leaves out the usual port, for one."""
    text = os.environ.get("CRAWLADMIN_URL", "").strip()
    if not text:
        return None
    with contextlib.suppress(ValueError):
        url = URL(text)
        is_plain = re.fullmatch(r"(/[\w~-][\w.~-]*)*/*", url.pathname, re.ASCII)
        has_more = url.username or url.password or url.search or url.hash
        if url.protocol in ("http:", "https:") and is_plain and not has_more and url.port != "0":
            return url
    raise ImproperlyConfigured(
        f"CRAWLADMIN_URL must look like https://example.com, perhaps with a path, not “{text}”."
    )


def bracketed(host: str) -> str:
    return f"[{host.partition('%')[0]}]" if ":" in host else host


def own_names() -> list[str]:
    """The names and addresses that this machine can be reached under."""
    addresses = [
        bracketed(entry.address)
        for entries in psutil.net_if_addrs().values()
        for entry in entries
        if entry.family in (socket.AF_INET, socket.AF_INET6)
    ]
    name = socket.gethostname()
    return [name, name.partition(".")[0], f"{name}.local", socket.getfqdn(), *addresses]


def database(home: Path) -> dict[str, Any]:
    url = os.environ.get("DATABASE_URL", "").strip()
    kept = {"CONN_MAX_AGE": 600, "CONN_HEALTH_CHECKS": True}
    if not url:
        require_fit()
        return {"ENGINE": "crawladmin.sqlite", "NAME": home / "crawladmin.sqlite3", **kept}
    if not url.startswith(("postgres://", "postgresql://")):
        raise ImproperlyConfigured("DATABASE_URL must start with postgres:// or be left unset.")
    try:
        config = environ.Env.db_url_config(url)
    except ValueError:
        raise ImproperlyConfigured(
            "DATABASE_URL must look like postgres://user:password@host:5432/name."
        ) from None
    # A server that vanishes without a word is given up on within a minute.
    options = {"connect_timeout": 10, "keepalives_idle": 30, "tcp_user_timeout": 60_000}
    return (
        config
        | kept
        | {
            "ENGINE": "crawladmin.postgres",
            "OPTIONS": options | config.get("OPTIONS", {}),
            "DISABLE_SERVER_SIDE_CURSORS": True,  # for PgBouncer
        }
    )
