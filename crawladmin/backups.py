"""A backup is one SQLite file, whichever database it comes from or goes to.

So the migrations that upgrade a database also upgrade an old backup, on a copy.
"""

import contextlib
import os
import shutil
import sqlite3
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from django.conf import settings
from django.contrib.auth.models import User
from django.db import DEFAULT_DB_ALIAS, DatabaseError, connection, connections

from crawladmin import preflight, schema
from crawladmin.home import old_secret_keys
from crawladmin.sqlite.library import require_fit
from jobs.engine.system import restoring, secret_key
from jobs.models import ContentSource, Output
from jobs.policy.common.job_states import NotNow
from jobs.store import copying, db_clock

_KEY_TABLE = "crawladmin_secret_key"
# Every release has these. One would not do: any Django project may have a jobs_job.
_LANDMARKS = frozenset({"jobs_job", "jobs_contentsource", "jobs_crawlrule", "jobs_searchwords"})
_RESTORING = ".restoring-"
_WITH_A_LOG = b"\2\2"  # bytes 18 and 19 of an SQLite file in WAL mode


def back_up(file: Path, with_key: bool) -> str:
    """Returns the fingerprint of the key that its secrets need. Raises NotNow."""
    require_fit()
    if not _are_ours(connection.introspection.table_names()):
        raise NotNow(
            f"Nothing is stored in {connection.settings_dict['NAME']}. Are CRAWLADMIN_HOME and "
            "DATABASE_URL set as they are for the server?"
        )
    _check_place(file := Path(os.path.realpath(file)))  # a link stays, and its target is written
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
        _check_place(file)  # it may have taken hours
    return secret_key.recorded()


def _check_place(file: Path) -> None:
    if file.parent == settings.HOME.resolve():
        raise NotNow(f"Give a file that is not directly in {settings.HOME}.")
    if file.exists() and not (file.is_file() and _may_be_replaced(file)):
        raise NotNow(f"{file} is there already, and is no backup of crawladmin. Give another name.")


def _may_be_replaced(file: Path) -> bool:
    """An earlier backup may, and an empty file such as mktemp makes. Looking changes nothing."""
    if any(Path(f"{file}{ending}").exists() for ending in ("-wal", "-journal")):
        return False
    with file.open("rb") as earlier:
        header = earlier.read(20)
    if not header:
        return True
    if header.endswith(_WITH_A_LOG):  # as an installation's own database is, and no backup
        return False
    try:
        with contextlib.closing(sqlite3.connect(f"{file.as_uri()}?immutable=1", uri=True)) as old:
            return _are_ours(name for (name,) in old.execute("SELECT name FROM sqlite_master"))
    except sqlite3.DatabaseError:
        return False


def _are_ours(tables: Iterable[str]) -> bool:
    return _LANDMARKS.issubset(tables)


class Restored(NamedTuple):
    sources: int
    unread_secrets: int
    unaudited: list[Output]


def restore(file: Path, replace: bool, without_secrets: bool) -> Restored:
    """Nothing is changed until the backup has been read and upgraded. Raises NotNow."""
    require_fit()
    for left_by_a_kill in settings.HOME.glob(f"{_RESTORING}*"):
        shutil.rmtree(left_by_a_kill)
    with (
        tempfile.TemporaryDirectory(prefix=_RESTORING, dir=settings.HOME) as folder,
        copying.opened(Path(shutil.copyfile(file, Path(folder) / "backup"))) as backup,
    ):
        _upgrade(file, backup)
        wanted = secret_key.recorded(backup)
        known = [settings.SECRET_KEY, *old_secret_keys(settings.HOME), *_take_key(backup)]
        unread = secret_key.reseal(known, settings.SECRET_KEY, backup)
        if unread and not (without_secrets or secret_key.among(known, wanted)):
            raise NotNow(
                f"Its credentials need the secret key with the fingerprint {wanted}, which is not "
                "here. Put it into CRAWLADMIN_OLD_SECRET_KEY: it was CRAWLADMIN_SECRET_KEY or the "
                "file secret_key, where the backup was made. Or add --without-secrets, and enter "
                "them again."
            )
        _make_room(replace)
        copying.copy(backup, DEFAULT_DB_ALIAS)
    unaudited = restoring.after_restoring(db_clock.now())
    return Restored(ContentSource.objects.count(), unread, unaudited)


def _upgrade(file: Path, backup: str) -> None:
    try:
        tables = connections[backup].introspection.table_names()
        damage = copying.damage(backup) if _are_ours(tables) else "it lacks the tables"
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
        tables = connection.introspection.table_names()
        if _is_another_programs(set(tables)):
            raise NotNow(
                f"{connection.settings_dict['NAME']} holds another program’s tables. Restore into "
                "an empty database."
            )
        if _are_ours(tables):
            if connection.vendor != "sqlite" and schema.later_migrations():
                raise NotNow("Its tables are of a later version. Restore into an empty database.")
            restoring.require_rest(db_clock.now())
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


def _is_another_programs(tables: set[str]) -> bool:
    """A restore replaces an SQLite file whole, and on PostgreSQL the tables that we name."""
    own = {*connection.introspection.django_table_names(), "django_migrations"}
    is_at_stake = connection.vendor == "sqlite" or bool(tables & own)
    return is_at_stake and bool(tables - own) and not _are_ours(tables)


def _set_aside(database: Path) -> None:
    connection.close()
    (folder := settings.HOME / "backups").mkdir(exist_ok=True)
    name = f"{db_clock.now():%Y%m%d-%H%M%S}-damaged.sqlite3"
    for ending in ("", "-wal", "-shm"):
        with contextlib.suppress(FileNotFoundError):
            Path(f"{database}{ending}").rename(folder / f"{name}{ending}")
