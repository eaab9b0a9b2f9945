"""What goes wrong before anything runs gets one clear line."""

import socket
import sys
from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import urlencode

import pytest

from tests.installation import PASSWORD

pytestmark = [pytest.mark.process, pytest.mark.slow]


def one_line(result):
    assert result.returncode != 0
    (line,) = result.stderr.splitlines()
    return line


def test_commands_that_start_together_make_a_home_for_its_owner_alone(new_installation):
    commands = [new_installation.spawn("export") for _ in range(3)]
    assert [(command.communicate()[0], command.returncode) for command in commands] == [("", 0)] * 3
    assert new_installation.home.stat().st_mode & 0o777 == 0o700


def test_an_unwritable_home(installation, tmp_path):
    (tmp_path / "file").touch()
    result = installation.run("export", CRAWLADMIN_HOME=str(tmp_path / "file" / "home"))
    assert "Set CRAWLADMIN_HOME" in one_line(result)


def test_a_port_in_use(installation):
    with socket.create_server(("127.0.0.1", 0), reuse_port=True) as taken:
        port = taken.getsockname()[1]
        assert f"Port {port} is in use" in one_line(installation.run("serve", f"--port={port}"))


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("CRAWLADMIN_MAX_BODY_MB", "lots"),
        ("CRAWLADMIN_ALLOWED_NETWORKS", "10.0.0.0/99"),
        ("CRAWLADMIN_URL", "search.example.com"),
        ("DATABASE_URL", "mysql://localhost/db"),
        ("CELERY_BROKER_URL", "sentinel://localhost"),
    ],
)
def test_a_bad_variable_is_named(installation, name, value):
    assert name in one_line(installation.run("export", **{name: value}))


def test_an_old_sqlite(new_installation):
    installation = new_installation
    old = "import sqlite3; sqlite3.sqlite_version_info = (3, 34, 1)"
    installation.program = [sys.executable, "-c", f"{old}; from crawladmin.cli import main; main()"]
    assert "3.34.1, and 3.35 or newer" in one_line(installation.run("export", DATABASE_URL=""))
    assert not (installation.home / "crawladmin.sqlite3").exists()


@pytest.mark.parametrize(
    ("url", "origin"),
    [
        ("HTTPS://Console.Example.TEST:443/", "https://console.example.test"),
        ("http://console.test:80/crawler/", "http://console.test"),
    ],
)
def test_a_person_signs_in_behind_a_proxy_and_a_monitor_asks_by_address(installation, url, origin):
    installation.shell(f"User.objects.create_superuser('admin', password={PASSWORD!r})")
    installation.web(CRAWLADMIN_URL=url)

    def ask(path, headers, body=None):
        with closing(HTTPConnection("127.0.0.1", installation.port, timeout=60)) as connection:
            connection.request("POST" if body else "GET", path, body, headers)
            return connection.getresponse()

    token = "t" * 32
    fields = {"username": "admin", "password": PASSWORD, "csrfmiddlewaretoken": token}
    headers = {
        "Cookie": f"crawladmin_csrf={token}",
        "Content-Type": "application/x-www-form-urlencoded",
    }
    assert ask("/login/", headers | {"Origin": f"{origin}:81"}, urlencode(fields)).status == 403
    signed_in = ask("/login/", headers | {"Origin": origin}, urlencode(fields))
    assert "crawladmin_session" in signed_in.getheader("Set-Cookie")
    assert ask("/healthz", {"Host": "192.0.2.7:8000", "X-Forwarded-Proto": "http"}).status == 200
