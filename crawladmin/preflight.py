"""Whether this process may use the database: its tables are this version's, and its key ours."""

import logging
import os
import sys

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.db import DatabaseError, InterfaceError, connection

from crawladmin import schema
from crawladmin.home import old_secret_keys
from jobs.engine.system import secret_key
from jobs.store import db_clock

logger = logging.getLogger(__name__)

_obstacle = ""


def obstacle() -> str:
    """Why this process does no work, as of its last look, or nothing."""
    return _obstacle


def unreachable(error: Exception) -> str:
    return f"Cannot use the database: {' '.join(str(error).split())}"


def check(may_migrate: bool = False, needs_key: bool = True) -> None:
    """Raises ImproperlyConfigured, or the database's error."""
    if schema.is_behind():
        if not may_migrate:
            raise ImproperlyConfigured("The database is not up to date. Run: crawladmin migrate")
        schema.upgrade()
    if needs_key and (problem := key_problem()):
        raise ImproperlyConfigured(problem)


def key_problem() -> str:
    if (wanted := secret_key.recorded()) == secret_key.fingerprint(settings.SECRET_KEY):
        return ""
    if secret_key.among(old_secret_keys(settings.HOME), wanted):
        return "The secrets are still encrypted with the old secret key. Run: crawladmin rotate-key"
    if os.environ.get("CRAWLADMIN_SECRET_KEY"):
        start = "CRAWLADMIN_SECRET_KEY is not this database’s secret key"
    else:
        start = (
            "This database’s secret key is missing: CRAWLADMIN_SECRET_KEY is not set, and "
            f"{settings.HOME / 'secret_key'} holds another"
        )
    return (
        f"{start}. Give the one with the fingerprint {wanted}, from the first machine’s "
        "CRAWLADMIN_SECRET_KEY or secret_key file. If it is lost, run: crawladmin rotate-key "
        "--without-secrets"
    )


def start_or_exit() -> None:
    """For a web server or a worker. A database that cannot be reached is waited for."""
    try:
        check()
    except ImproperlyConfigured as error:
        print(f"crawladmin: {error}", file=sys.stderr)
        sys.exit(2)
    except (DatabaseError, InterfaceError) as error:
        _note(unreachable(error))
    connection.close()  # processes may be forked from this one


def look_again() -> None:
    """The database may have come up, or been upgraded, restored or given another key."""
    try:
        check()
        db_clock.synchronise(connection)
    except ImproperlyConfigured as error:
        _note(str(error))
    else:
        _note("")


def _note(found: str) -> None:
    global _obstacle
    if found and found != _obstacle:
        logger.error("%s", found)
    _obstacle = found
