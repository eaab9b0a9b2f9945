"""The `crawladmin` command, which is also `python manage.py`."""

import gc
import io
import os
import sys

import django
from django.core.exceptions import ImproperlyConfigured
from django.core.management import execute_from_command_line, get_commands

from crawladmin.schema import ensure_schema

USAGE = """\
Usage: crawladmin COMMAND [options]

  serve           Run the web console, the workers and beat on this machine
  crawl           Crawl addresses or a content source in the foreground
  explain         Tell why an address is in the index, or is not
  reindex         Have the next crawl of a content source download everything
  export          Print the indexed documents as JSON Lines
  dump            Print the configuration as YAML
  apply           Apply a YAML file
  token           Make or revoke a token for the API and /metrics
  reset-password  Set a person's password, and let them in again

`crawladmin COMMAND --help` explains one. `crawladmin help` lists Django's commands too."""

_NEED_NO_TABLES = {"check", "makemigrations", "migrate", "showmigrations", "sqlmigrate"}


def main() -> None:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "crawladmin.settings")
    command, *options = sys.argv[1:] or ["--help"]
    if command in ("-h", "--help"):
        print(USAGE)
        return
    command = command if command.startswith("-") else command.replace("-", "_")
    if command != "serve":  # the others tell their own results
        os.environ.setdefault("CRAWLADMIN_LOG_LEVEL", "warning")
    if isinstance(sys.stdout, io.TextIOWrapper):  # a terminal may lack a letter
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        django.setup()
        if command in get_commands().keys() - _NEED_NO_TABLES and "--help" not in options:
            ensure_schema(may_migrate=command == "serve")
    except ImproperlyConfigured as error:
        print(f"crawladmin: {error}", file=sys.stderr)
        sys.exit(2)
    if command not in (*get_commands(), "help", "version", "--version"):
        print(f"crawladmin: there is no command “{command}”.\n\n{USAGE}", file=sys.stderr)
        sys.exit(2)
    gc.freeze()  # what has been imported stays, so the collector need not walk it
    execute_from_command_line(["crawladmin", command, *options])
