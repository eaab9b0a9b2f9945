"""Comparing the database's tables with this version's, and bringing them up to date."""

import contextlib
import fcntl
import pkgutil
import sys
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from django.apps import apps
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.core.management import call_command
from django.db import DEFAULT_DB_ALIAS, connection, connections
from django.db.migrations.recorder import MigrationRecorder

from jobs.store import copying, db_clock

_BACKUPS_KEPT = 3
_MIGRATING = 0x63726177  # any number that no other program locks


@cache
def _known() -> set[tuple[str, str]]:
    """By their files' names, since loading them would slow every start."""
    return {
        (app.label, module.name)
        for app in apps.get_app_configs()
        for module in pkgutil.iter_modules([str(Path(app.path) / "migrations")])
    }


def _applied(using: str) -> set[tuple[str, str]]:
    recorder = MigrationRecorder(connections[using])
    return set(recorder.migration_qs.values_list("app", "name")) if recorder.has_table() else set()


def later_migrations(using: str = DEFAULT_DB_ALIAS) -> list[str]:
    return sorted(name for app, name in _applied(using) - _known() if app == "jobs")


def is_behind(using: str = DEFAULT_DB_ALIAS) -> bool:
    """Raises ImproperlyConfigured if it is ahead."""
    if later := later_migrations(using):
        raise ImproperlyConfigured(
            f"The database is of a later version of crawladmin (it has {later[-1]}). Upgrade this "
            "one, or restore the backup from before the upgrade."
        )
    return not _applied(using) >= _known()


def migrate(using: str = DEFAULT_DB_ALIAS) -> None:
    call_command("migrate", database=using, verbosity=0, interactive=False, skip_checks=True)


def upgrade() -> None:
    """Of several processes that start at once, one does it."""
    with _alone():
        if is_behind():
            back_up("upgrade")
            migrate()


def back_up(before: str) -> None:
    """SQLite alone: PostgreSQL's owner has better tools, and it may be too large for the home."""
    if connection.vendor != "sqlite" or not _applied(DEFAULT_DB_ALIAS):
        return
    (folder := settings.HOME / "backups").mkdir(exist_ok=True)
    file = folder / f"{db_clock.now():%Y%m%d-%H%M%S}-before-{before}.sqlite3"
    with copying.drafted(file) as draft:
        copying.snapshot(draft)
    print(f"crawladmin: the database is backed up in {file}", file=sys.stderr)
    for old in sorted(folder.glob(f"*-before-{before}.sqlite3"))[:-_BACKUPS_KEPT]:
        old.unlink()


@contextlib.contextmanager
def _alone() -> Iterator[None]:
    if connection.vendor == "sqlite":
        with (settings.HOME / "migrate.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield
    else:
        with connection.get_new_connection(connection.get_connection_params()) as other:
            other.execute(f"SELECT pg_advisory_xact_lock({_MIGRATING})")
            yield
