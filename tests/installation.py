"""crawladmin as real processes, with a home and, on PostgreSQL, a database of their own."""

import atexit
import contextlib
import functools
import json
import os
import re
import secrets
import socket
import subprocess
import sys
import tempfile
import time
import uuid
from http.cookiejar import CookieJar
from pathlib import Path
from urllib.parse import urlencode, urlsplit
from urllib.request import HTTPCookieProcessor, ProxyHandler, build_opener

import psutil
import psycopg

from jobs.policy.addresses.urls import DEFAULT_DROPPED_PARAMETERS
from jobs.policy.scope.file_types import FILE_TYPES
from tests import migrated

MANAGE = [sys.executable, str(Path(__file__).parents[1] / "manage.py")]
PASSWORD = "quay-and-crane-9"


def eventually(check, seconds=60, rest=0.05):
    """Polls until `check` gives something true, and returns that."""
    deadline = time.monotonic() + seconds
    while not (result := check()):
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(rest)
    return result


def free_port():
    """Below those that the system hands out, so that none takes it while its server starts."""
    while True:
        port = 12_000 + secrets.randbelow(20_000)
        with contextlib.suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Installation:
    def __init__(self, folder, **environment):
        folder.mkdir(parents=True, exist_ok=True)
        self.folder, self.home, self.log = folder, folder / "home", folder / "serve.log"
        self.environment = {**os.environ, "CRAWLADMIN_HOME": str(self.home), **environment}
        self.environment.pop("DJANGO_SETTINGS_MODULE", None)
        self._cleanup = contextlib.ExitStack()
        self._processes, self.program = [], MANAGE
        self.journal = self._cleanup.enter_context((folder / "others.log").open("a"))

    def __enter__(self):
        if url := self.environment.get("DATABASE_URL"):
            is_shared = url == os.environ.get("DATABASE_URL")  # a test's own server ends with it
            name = _create_database(url, _template(url) if is_shared else "template1")
            self._cleanup.callback(_drop_database, url, name)
            self.environment["DATABASE_URL"] = _with_database(url, name)
            self.home.mkdir(mode=0o700, exist_ok=True)
            assert is_shared or self.run("migrate").returncode == 0
        self._cleanup.callback(self.stop)
        return self

    def skip_migrating(self):
        """Gives a new home its tables, which the first command would take seconds to make."""
        if not self.environment.get("DATABASE_URL"):
            self.home.mkdir(mode=0o700)
            migrated.copy_to(self.home / "crawladmin.sqlite3")
        return self

    def stop(self):
        for process in self._processes:
            process.terminate()
        while self._processes:
            process = self._processes.pop()
            try:
                process.communicate(timeout=30)
            finally:
                process.kill()

    def __exit__(self, *_):
        self._cleanup.close()

    def run(self, *arguments, **environment):
        return subprocess.run(
            [*self.program, *arguments],
            env=self.environment | environment,
            capture_output=True,
            encoding="utf-8",
            timeout=300,
        )

    def shell(self, code):
        """What the code prints. It has the models."""
        result = self.run("shell", "--verbosity=0", "--command", code)
        assert result.returncode == 0, result.stderr
        return result.stdout

    def apply(self, configuration):
        (file := self.folder / "configuration.yaml").write_text(json.dumps(configuration))
        result = self.run("apply", file)
        assert result.returncode == 0, result.stderr

    def celery(self, *arguments):
        """One more beat or worker, beside those of `serve`."""
        program = [sys.executable, "-m", "celery", "--app=crawladmin"]
        return self.spawn(*arguments, output=self.journal, program=program)

    def spawn(self, *arguments, output=subprocess.PIPE, program=None, **environment):
        process = subprocess.Popen(
            [*(program or self.program), *arguments],
            env=self.environment | environment,
            stdout=output,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
        )
        self._processes.append(process)
        return process

    def export(self):
        return [json.loads(line) for line in self.run("export").stdout.splitlines()]

    def serve(self, *arguments, port=None, **environment):
        """Starts `serve`, and returns once it says that it is running."""
        self.port = port or free_port()
        with self.log.open("w") as log:
            self.server = self.spawn(
                "serve", f"--port={self.port}", *arguments, output=log, **environment
            )
        eventually(
            lambda: "Ctrl-C stops it" in self.log.read_text() or self.server.poll() is not None, 300
        )
        assert self.server.poll() is None, self.log.read_text()
        return self.server

    def web(self, **environment):
        """A web server alone, as one machine of a cluster runs it."""
        self.port = free_port()
        options = ["--interface=wsgi", "--blocking-threads=4", f"--port={self.port}"]
        program = [sys.executable, "-m", "granian", *options]
        self.spawn(
            "crawladmin.wsgi:application", output=self.journal, program=program, **environment
        )
        eventually(lambda: listens(self.port))

    def setup_link(self):
        return re.search(r"http\S+/setup/\S+", self.log.read_text())[0]

    def child(self, name):
        """The process of `serve` whose pulse file has this name, if it runs."""
        for process in psutil.Process(self.server.pid).children():
            with contextlib.suppress(psutil.Error):
                if any(part.endswith(f"/{name}") for part in process.cmdline()):
                    return process
        return None

    def console(self):
        """Signed in as the first administrator."""
        console = Console(f"http://127.0.0.1:{self.port}")
        path = urlsplit(self.setup_link()).path
        console.get(path)
        console.post(path, username="admin", password1=PASSWORD, password2=PASSWORD)
        return console


@functools.cache
def _template(url):
    """The name of a migrated database. Copying it spares seconds of migrating."""
    name = _create_database(url, "template1")
    atexit.register(_drop_database, url, name)
    with tempfile.TemporaryDirectory() as home:
        migrated.migrate(home, _with_database(url, name))
    return name


def _create_database(url, template):
    name = f"crawladmin_test_{uuid.uuid4().hex}"
    _tell_postgres(url, f"CREATE DATABASE {name} TEMPLATE {template}")
    return name


def _drop_database(url, name):
    _tell_postgres(url, f"DROP DATABASE {name} WITH (FORCE)")


def _with_database(url, name):
    return urlsplit(url)._replace(path=f"/{name}").geturl()


def _tell_postgres(url, statement):
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute(statement)


class Console:
    """The screens over HTTP, without a browser. An error status raises."""

    def __init__(self, origin):
        self.origin = origin
        self._cookies = CookieJar()
        self._opener = build_opener(ProxyHandler({}), HTTPCookieProcessor(self._cookies))

    def send_header(self, name, value):
        self._opener.addheaders.append((name, value))

    def get(self, path, data=None):
        with self._opener.open(self.origin + path, data, timeout=60) as response:
            return response.read().decode()

    def post(self, path, **fields):
        token = next(cookie.value for cookie in self._cookies if "csrf" in cookie.name)
        return self.get(path, urlencode({"csrfmiddlewaretoken": token, **fields}, True).encode())


def source_form(addresses, **changes):
    """What the browser sends for the source form. None leaves a field out."""
    fields = {
        "addresses": addresses,
        "name": "",
        "crawl_setting": "server",
        "connections": 4,
        "delay": 0,
        "file_types": list(FILE_TYPES),
        "subfolders": "on",
        "user_agent": "crawladmin",
        "obey_robots_txt": "on",
        "obey_robots_tags": "on",
        "rendering": "automatic",
        "dropped_parameters": DEFAULT_DROPPED_PARAMETERS,
        "failure_crawls": 10,
        "failure_days": 10,
        "min_interval": "60",
        "max_interval": "7",
        "reseed_interval": "60",
        "priority": 3,
        "hop_mode": "accurate",
        "store_links": "on",
        "outputs": [1],
        "rules-TOTAL_FORMS": 0,
        "rules-INITIAL_FORMS": 0,
    }
    return {name: value for name, value in (fields | changes).items() if value is not None}
