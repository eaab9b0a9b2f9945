"""A backup is one SQLite file, whichever database it comes from or goes to.

So the migrations that upgrade a database also upgrade an old backup, on a copy.
"""

import contextlib
import shutil
import sqlite3
import tempfile
from pathlib import Path
from typing import NamedTuple

from django.conf import settings
from django.contrib.auth.models import User
from django.db import DEFAULT_DB_ALIAS, DatabaseError, connection, connections

from crawladmin import preflight, schema
from crawladmin.home import old_secret_keys
from jobs.engine import keys, recovery
from jobs.models import ContentSource, Output
from jobs.policy.states import NotNow
from jobs.store import copying, shared_time

_KEY_TABLE = "crawladmin_secret_key"
_SQLITE = b"SQLite format 3\0"


def back_up(file: Path, with_key: bool) -> str:
    """Returns the fingerprint of the key that its secrets need. Raises NotNow."""
    if "jobs_job" not in connection.introspection.table_names():
        raise NotNow(
            f"Nothing is stored in {connection.settings_dict['NAME']}. Are CRAWLADMIN_HOME and "
            "DATABASE_URL set as they are for the server?"
        )
    _check_place(file)
    preflight.check(may_migrate=connection.vendor == "sqlite", needs_key=with_key)
    with copying.drafted(file) as draft:
        if connection.vendor == "sqlite":
            copying.snapshot(draft)
        else:
            with copying.opened(draft) as backup:
                schema.migrate(backup)
                copying.copy(DEFAULT_DB_ALIAS, backup)
        if with_key:
            with contextlib.closing(sqlite3.connect(draft)) as backup_file, backup_file:
                backup_file.execute(f"CREATE TABLE {_KEY_TABLE} (value)")
                backup_file.execute(f"INSERT INTO {_KEY_TABLE} VALUES (?)", [settings.SECRET_KEY])
    return keys.recorded()


def _check_place(file: Path) -> None:
    if file.resolve().parent == settings.HOME.resolve():
        raise NotNow(f"Give a file that is not directly in {settings.HOME}.")
    if file.is_file():
        with file.open("rb") as earlier:
            if earlier.read(len(_SQLITE)) in (b"", _SQLITE):
                return
    if file.exists():
        raise NotNow(f"{file} is there already, and is no backup.")


class Restored(NamedTuple):
    sources: int
    unread_secrets: int
    unaudited: list[Output]


def restore(file: Path, replace: bool, without_secrets: bool) -> Restored:
    """Nothing is changed until the backup has been read and upgraded. Raises NotNow."""
    with (
        tempfile.TemporaryDirectory(dir=settings.HOME) as folder,
        copying.opened(Path(shutil.copyfile(file, Path(folder) / "backup"))) as backup,
    ):
        _upgrade(file, backup)
        wanted = keys.recorded(backup)
        known = [settings.SECRET_KEY, *old_secret_keys(settings.HOME), *_take_key(backup)]
        unread = keys.reseal(known, settings.SECRET_KEY, backup)
        if unread and not (without_secrets or keys.among(known, wanted)):
            raise NotNow(
                f"Its credentials need the secret key with the fingerprint {wanted}, which is not "
                "here. Put it into CRAWLADMIN_OLD_SECRET_KEY: it was CRAWLADMIN_SECRET_KEY or the "
                "file secret_key, where the backup was made. Or add --without-secrets, and enter "
                "them again."
            )
        _make_room(replace)
        copying.copy(backup, DEFAULT_DB_ALIAS)
    unaudited = recovery.after_restoring(shared_time.now())
    return Restored(ContentSource.objects.count(), unread, unaudited)


def _upgrade(file: Path, backup: str) -> None:
    try:
        tables = connections[backup].introspection.table_names()
        damage = copying.damage(backup) if "jobs_job" in tables else "it lacks the tables"
    except DatabaseError as error:
        damage = str(error)
    if damage:
        raise NotNow(f"{file} is not a whole backup of crawladmin: {damage}.")
    if schema.is_behind(backup):
        schema.migrate(backup)


def _take_key(backup: str) -> list[str]:
    with connections[backup].cursor() as cursor:
        cursor.execute(f"CREATE TABLE IF NOT EXISTS {_KEY_TABLE} (value)")
        cursor.execute(f"SELECT value FROM {_KEY_TABLE}")
        found = [key for (key,) in cursor.fetchall()]
        cursor.execute("PRAGMA secure_delete = ON")
        cursor.execute(f"DROP TABLE {_KEY_TABLE}")
    return found


def _make_room(replace: bool) -> None:
    try:
        if "jobs_job" in connection.introspection.table_names():
            if connection.vendor != "sqlite" and schema.later_migrations():
                raise NotNow("Its tables are of a later version. Restore into an empty database.")
            recovery.require_rest(shared_time.now())
            if User.objects.exists() or ContentSource.objects.exists():
                if not replace:
                    raise NotNow("This installation is not empty. Add --replace to overwrite it.")
                schema.back_up("restore")
    except DatabaseError as error:
        if type(error) is not DatabaseError or connection.vendor != "sqlite":
            raise  # it is locked, full or away, and not damaged
        if not replace:
            raise NotNow(f"The database is damaged ({error}). Add --replace.") from None
        _set_aside(Path(connection.settings_dict["NAME"]))
    if connection.vendor != "sqlite":
        schema.upgrade()


def _set_aside(database: Path) -> None:
    connection.close()
    (folder := settings.HOME / "backups").mkdir(exist_ok=True)
    name = f"{shared_time.now():%Y%m%d-%H%M%S}-damaged.sqlite3"
    for ending in ("", "-wal", "-shm"):
        with contextlib.suppress(FileNotFoundError):
            Path(f"{database}{ending}").rename(folder / f"{name}{ending}")
