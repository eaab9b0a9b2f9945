"""The `crawladmin` command, which is also `python manage.py`."""

import contextlib
import gc
import os
import sys

import django
from django.core.exceptions import ImproperlyConfigured
from django.core.management import execute_from_command_line, get_commands, load_command_class
from django.db import DatabaseError, OperationalError, connection

from crawladmin import streams

USAGE = """\
Usage: crawladmin COMMAND [options]

  serve           Run the web console, the workers and beat on this machine
  crawl           Crawl addresses or a content source in the foreground
  search          Print what the built-in search finds
  explain         Tell why an address is in the index, or is not
  reindex         Have the next crawl of a content source download everything
  move            Take a content source and its documents to a new address
  export          Print the indexed documents as JSON Lines
  dump            Print the configuration as YAML
  apply           Apply a YAML file
  token           Make or revoke a token for the API and /metrics
  reset-password  Set a person's password, and let them in again
  doctor          Check the database, the broker, the workers, the disk and the outputs
  backup          Write all that is stored into one file, while everything runs
  restore         Put a backup in place, on SQLite or PostgreSQL
  rotate-key      Encrypt the stored secrets with a new secret key

`crawladmin COMMAND --help` explains one. `crawladmin help` lists Django's commands too."""

_NEED_NO_TABLES = {"check", "makemigrations", "migrate", "showmigrations", "sqlmigrate"}
_NEED_NO_TABLES |= {"backup", "doctor", "restore"}  # they look for themselves


def main() -> None:
    streams.prepare()
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "crawladmin.settings")
    command, *options = sys.argv[1:] or ["--help"]
    if command in ("-h", "--help"):
        print(USAGE)
        return
    command = command if command.startswith("-") else command.replace("-", "_")
    if command != "serve":  # the others tell their own results
        os.environ.setdefault("CRAWLADMIN_LOG_LEVEL", "warning")
    gc.disable()  # importing makes no garbage
    try:
        django.setup()
        _run(command, options)
    except ImproperlyConfigured as error:
        print(f"crawladmin: {error}", file=sys.stderr)
        sys.exit(2)


def _run(command: str, options: list[str]) -> None:
    from crawladmin import preflight, schema  # they need the models

    if command not in (*get_commands(), "help", "version", "--version"):
        raise ImproperlyConfigured(f"there is no command “{command}”.\n\n{USAGE}")
    try:
        if command in get_commands().keys() - _NEED_NO_TABLES and "--help" not in options:
            may_migrate = command == "serve" or connection.vendor == "sqlite"
            preflight.check(may_migrate, needs_key=command != "rotate_key")
        if command in get_commands():
            load_command_class(get_commands()[command], command)
        gc.freeze()  # what has been imported stays, so the collector need not walk it
        gc.enable()
        upgrades = command == "migrate" and not options
        with schema.upgrading() if upgrades else contextlib.nullcontext():
            execute_from_command_line(["crawladmin", command, *options])
    except DatabaseError as error:
        if "--traceback" in options or type(error) not in (DatabaseError, OperationalError):
            raise
        raise ImproperlyConfigured(preflight.unreachable(error)) from None
