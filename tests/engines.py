"""The real OpenSearch, Meilisearch and pgvector, from the conda prefix in SEARCH_ENGINES."""

import json
import os
import shutil
import signal
import subprocess
import tempfile
from http.client import HTTPException
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import ProxyHandler, Request, build_opener

import psycopg

from tests.installation import eventually, free_port

ABSENT = (
    "SEARCH_ENGINES does not name a folder made by `micromamba create -p FOLDER -c conda-forge "
    "opensearch meilisearch postgresql pgvector seaweedfs`."
)
KEY = "a-master-key-for-tests"
_NOBODY = 65534


def prefix():
    return Path(folder) if (folder := os.environ.get("SEARCH_ENGINES")) else None


class Engine:
    """It keeps its port and its data when it is killed and started again."""

    headers = {}

    def __init__(self):
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.folder = Path(tempfile.mkdtemp(prefix="crawladmin-engine-"))

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()
        shutil.rmtree(self.folder)

    def start(self):
        command, options = self.command()
        with (self.folder / "log").open("a") as log:
            self.process = subprocess.Popen(
                command, cwd=self.folder, stdout=log, stderr=log, **options
            )
        try:
            eventually(self._is_up, 180)
        except BaseException:
            self.kill()
            raise

    def kill(self):
        self.process.kill()
        self.process.wait()

    def _is_up(self):
        assert self.process.poll() is None, (self.folder / "log").read_text()[-3000:]
        try:
            return self.ask("GET", self.health)["status"] in ("green", "yellow", "available")
        except (OSError, HTTPException, KeyError):
            return False

    def ask(self, method, path, body=None):
        data = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
        headers = {"Content-Type": "application/json", **self.headers}
        request = Request(self.url + path, data, headers, method=method)
        try:
            with build_opener(ProxyHandler({})).open(request, timeout=120) as answer:
                return json.load(answer)
        except HTTPError as error:
            return json.load(error)


class OpenSearch(Engine):
    health = "/_cluster/health"

    def command(self):
        """It refuses to run as root, and wants to write below its own folder."""
        own, home = prefix() / "libexec/opensearch", self.folder / "home"
        if not home.exists():
            for name in ("bin", "config"):
                shutil.copytree(own / name, home / name)
            for name in ("lib", "modules", "agent"):
                (home / name).symlink_to(own / name)
            for name in ("plugins", "logs", "tmp"):
                (home / name).mkdir()
            if os.geteuid() == 0:
                subprocess.run(["chown", "-Rh", str(_NOBODY), self.folder], check=True)
        settings = {
            "discovery.type": "single-node",
            "network.host": "127.0.0.1",
            "http.port": self.port,
            "transport.port": free_port(),
            "indexing_pressure.memory.limit": "1mb",  # so that a test can send a larger document
            "cluster.routing.allocation.disk.threshold_enabled": "false",
        }
        environment = {
            "PATH": os.environ["PATH"],
            "OPENSEARCH_JAVA_HOME": str(prefix() / "lib/jvm"),
            # It lives too briefly to gain from the optimising compiler.
            "OPENSEARCH_JAVA_OPTS": "-XX:TieredStopAtLevel=1",
            "OPENSEARCH_TMPDIR": str(home / "tmp"),
        }
        command = [home / "bin/opensearch", *(f"-E{name}={v}" for name, v in settings.items())]
        return command, {"env": environment, "user": _NOBODY if os.geteuid() == 0 else None}


class Meilisearch(Engine):
    health = "/health"
    headers = {"Authorization": f"Bearer {KEY}"}

    def command(self):
        options = ["--no-analytics", f"--http-addr=127.0.0.1:{self.port}", f"--master-key={KEY}"]
        return [prefix() / "bin/meilisearch", *options], {}

    def do(self, method, path, body=None):
        """A write, to its end."""
        task = f"/tasks/{self.ask(method, path, body)['taskUid']}"
        eventually(lambda: self.ask("GET", task)["status"] == "succeeded")


class Pgvector(Engine):
    def __init__(self):
        super().__init__()
        self.url = f"postgresql://assistant@127.0.0.1:{self.port}/postgres"

    def command(self):
        """It refuses to run as root."""
        as_user = {"user": _NOBODY if os.geteuid() == 0 else None}
        if not (data := self.folder / "data").exists():
            (password := self.folder / "password").write_text(KEY)
            if as_user["user"]:
                os.chown(self.folder, _NOBODY, -1)
            options = ["-U", "assistant", f"--pwfile={password}", "--auth=scram-sha-256"]
            initdb = [prefix() / "bin/initdb", "-D", data, "-E", "UTF8", "--no-sync", *options]
            subprocess.run(initdb, check=True, capture_output=True, cwd=self.folder, **as_user)
        options = ["-h", "127.0.0.1", "-p", str(self.port), "-k", "", "-F"]
        return [prefix() / "bin/postgres", "-D", data, *options], as_user

    def kill(self):
        self.process.send_signal(signal.SIGQUIT)  # which also ends its children
        self.process.wait()

    def _is_up(self):
        assert self.process.poll() is None, (self.folder / "log").read_text()[-3000:]
        try:
            return bool(self.run("SELECT 1"))
        except psycopg.OperationalError:
            return False

    def connect(self):
        return psycopg.connect(self.url, password=KEY, autocommit=True)

    def run(self, sql, parameters=None):
        with self.connect() as database:
            cursor = database.execute(sql, parameters)
            return cursor.fetchall() if cursor.description else None
