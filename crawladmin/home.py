"""CRAWLADMIN_HOME: the folder for the default database, the secret key and the broker's files."""

import contextlib
import os
import secrets
import tempfile
from collections.abc import Iterator
from pathlib import Path

import platformdirs
from django.core.exceptions import ImproperlyConfigured


def prepare_home() -> Path:
    given = os.environ.get("CRAWLADMIN_HOME")
    home = (
        Path(given).expanduser().absolute() if given else platformdirs.user_data_path("crawladmin")
    )
    try:
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=home).close()
        if not any(home.iterdir()):
            home.chmod(0o700)
    except OSError as error:
        cause = "it is a file" if home.is_file() else error.strerror
        raise ImproperlyConfigured(
            f"Cannot write to {home} ({cause}). Set CRAWLADMIN_HOME to a folder that you own."
        ) from None
    return home


def secret_key(home: Path) -> str:
    """The home's key, made on first use. Of two processes that start at once, one wins."""
    path = home / "secret_key"
    try:
        if not path.exists():
            with (
                _drafted(home, secrets.token_urlsafe(50)) as draft,
                contextlib.suppress(FileExistsError),
            ):
                os.link(draft, path)
        key = path.read_text().strip()
    except (OSError, UnicodeError) as error:
        raise ImproperlyConfigured(
            f"Cannot use {path} ({getattr(error, 'strerror', 'it is not text')})."
        ) from None
    if not key:
        raise ImproperlyConfigured(f"{path} is empty. Restore it, or delete it to get a new key.")
    return key


def replace_secret_key(home: Path, retired_name: str) -> str:
    """Returns the new key. The old one is kept, for the backups that were made under it."""
    with contextlib.suppress(FileExistsError):
        os.link(home / "secret_key", home / f"secret_key.{retired_name}.retired")
    with _drafted(home, key := secrets.token_urlsafe(50)) as draft:
        draft.replace(home / "secret_key")
    return key


def old_secret_keys(home: Path) -> list[str]:
    retired = [path.read_text().strip() for path in home.glob("secret_key.*.retired")]
    return [key for key in (os.environ.get("CRAWLADMIN_OLD_SECRET_KEY"), *retired) if key]


@contextlib.contextmanager
def _drafted(home: Path, text: str) -> Iterator[Path]:
    handle, name = tempfile.mkstemp(dir=home)
    try:
        with os.fdopen(handle, "w") as draft:
            draft.write(text)
            draft.flush()
            os.fsync(handle)
        yield Path(name)
    finally:
        Path(name).unlink(missing_ok=True)
