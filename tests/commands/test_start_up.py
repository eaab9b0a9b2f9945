"""What goes wrong before anything runs gets one clear line."""

import socket

import pytest

pytestmark = [pytest.mark.process, pytest.mark.slow]


def one_line(result):
    assert result.returncode != 0
    (line,) = result.stderr.splitlines()
    return line


def test_the_home_is_made_for_its_owner_alone_by_commands_that_start_together(installation):
    commands = [installation.spawn("export") for _ in range(3)]
    assert [(command.communicate()[0], command.returncode) for command in commands] == [("", 0)] * 3
    assert installation.home.stat().st_mode & 0o777 == 0o700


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
    ],
)
def test_a_bad_variable_is_named(installation, name, value):
    assert name in one_line(installation.run("export", **{name: value}))
