"""Comparing the database's tables with this version's, and bringing them up to date."""

import contextlib
import fcntl
import pkgutil
import sys
from collections.abc import Iterator
from functools import cache
from itertools import count
from pathlib import Path
from typing import Any

from django.apps import apps
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.core.management import call_command
from django.db import DEFAULT_DB_ALIAS, connection, connections
from django.db.migrations.recorder import MigrationRecorder

from jobs.store import copying, db_clock
from jobs.store.upgrade_progress import StepProgress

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
    """Tells each step, unless the database is new."""
    from django.core.management.commands.migrate import Command  # slow to import

    left = _known() - (applied := _applied(using))
    numbers = count(1)

    class TellingCommand(Command):
        def migration_progress_callback(self, action: str, *_: Any, **__: Any) -> None:
            if applied and action == "apply_start":
                StepProgress(f"upgrading the database, step {next(numbers)} of {len(left)}").tell()

    call_command(TellingCommand(), database=using, verbosity=0, interactive=False, skip_checks=True)


def upgrade() -> None:
    with upgrading() as is_needed:
        if is_needed:
            migrate()


@contextlib.contextmanager
def upgrading() -> Iterator[bool]:
    """Backs the database up if it is behind, and yields whether it is. One process at a time.

    An upgrade that goes on after a kill makes no backup, which would push out the whole one.
    """
    with _alone():
        if (is_needed := is_behind()) and connection.vendor == "sqlite" and not _is_under_way():
            back_up("upgrade")
            _note().write_text(f"{len(_applied(DEFAULT_DB_ALIAS))} {len(_known())}")
        yield is_needed
        _note().unlink(missing_ok=True)


def _note() -> Path:
    """The file that says from how many migrations an unfinished upgrade goes to how many."""
    return settings.HOME / "upgrade-under-way"


def _is_under_way() -> bool:
    start, _, goal = (_note().read_text() if _note().exists() else "").partition(" ")
    return goal == str(len(_known())) and int(start) < len(_applied(DEFAULT_DB_ALIAS))


def back_up(before: str) -> None:
    """SQLite alone: PostgreSQL's owner has better tools, and it may be too large for the home."""
    if connection.vendor != "sqlite" or not _applied(DEFAULT_DB_ALIAS):
        return
    (folder := settings.HOME / "backups").mkdir(exist_ok=True)
    for left_by_a_kill in folder.glob(f".*-before-{before}.sqlite3.*"):
        left_by_a_kill.unlink()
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
