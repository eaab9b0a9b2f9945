"""A `shell` that stays open, for polling. A new one for each look would keep a core busy."""

import json
import subprocess

_LOOP = """
import contextlib, io, json, sys, traceback
from django.apps import apps
from django.db import connection
models = {model.__name__: model for model in apps.get_app_config("jobs").get_models()}
for line in sys.stdin:
    fault = ""
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        try:
            exec(json.loads(line), dict(models))
        except Exception:
            fault = traceback.format_exc()
    connection.close()
    print(json.dumps([printed.getvalue(), fault]), flush=True)
"""


class ShellFault(Exception):
    """The code raised an error."""


class OpenShell:
    """Each piece of code gets our models, and a new connection to the database."""

    def __init__(self, installation):
        self._process = subprocess.Popen(
            [*installation.program, "shell", "--verbosity=0", "--command", _LOOP],
            env=installation.environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            encoding="utf-8",
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with self._process:
            self._process.kill()

    def __call__(self, code):
        """What the code prints."""
        print(json.dumps(code), file=self._process.stdin, flush=True)
        printed, fault = json.loads(self._process.stdout.readline())
        if fault:
            raise ShellFault(fault)
        return printed
