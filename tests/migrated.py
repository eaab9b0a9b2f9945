"""An empty SQLite database with this checkout's tables. Copying it spares seconds of migrating."""

import fcntl
import hashlib
import os
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import django

_ROOT = Path(__file__).parents[1]
_FOLDER = _ROOT / ".pytest_cache" / "migrated"


def _digest():
    """Of all the code, since migrations import some of it."""
    digest = hashlib.sha256(f"{django.__version__} {sqlite3.sqlite_version}".encode())
    for file in sorted([*_ROOT.glob("jobs/**/*.py"), *_ROOT.glob("crawladmin/**/*.py")]):
        digest.update(file.name.encode() + file.read_bytes())
    return digest.hexdigest()


def migrate(home, database_url=""):
    environment = os.environ | {"CRAWLADMIN_HOME": home, "DATABASE_URL": database_url}
    environment.pop("DJANGO_SETTINGS_MODULE", None)
    command = [sys.executable, _ROOT / "manage.py", "migrate", "--verbosity=0", "--skip-checks"]
    subprocess.run(command, env=environment, check=True)


def _make(target):
    with tempfile.TemporaryDirectory() as home:
        migrate(home)
        with closing(sqlite3.connect(Path(home, "crawladmin.sqlite3"))) as database:
            database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        shutil.copyfile(Path(home, "crawladmin.sqlite3"), draft := target.with_suffix(".draft"))
    draft.replace(target)


def copy_to(target):
    """Of several processes that ask at once, one migrates."""
    _FOLDER.mkdir(parents=True, exist_ok=True)
    with (_FOLDER / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (file := _FOLDER / f"{_digest()}.sqlite3").exists():
            for old in _FOLDER.glob("*.sqlite3"):
                old.unlink()
            _make(file)
        shutil.copyfile(file, target)
