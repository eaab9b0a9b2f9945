"""A share's addresses and settings, with no file server."""

import socket

import pytest

from jobs.connectors import kind_for
from jobs.connectors.base import AddressError
from jobs.connectors.smb import connection
from jobs.models import ContentSource
from jobs.sealing import unsealed
from tests.commands.test_crawl import run

SECRET = "walrus-tusk-7"
ACCOUNT = {"user": "CORP\\crawler", "password": SECRET}
SOURCE = {"name": "Files", "kind": "smb", "start_addresses": ["\\\\files.test\\share"]}


@pytest.mark.parametrize(
    ("typed", "stored"),
    [
        (r"\\Files\share", "smb://files/share/"),
        (r'"\\files\share\50% off"', "smb://files/share/50%25%20off/"),
        (r"\\?\UNC\files\share\a", "smb://files/share/a/"),
        ("SMB://files:445/share/a%20b", "smb://files/share/a%20b/"),
        ("smb://files:1445/share", "smb://files:1445/share/"),
        ("smb://[::1]:1445/share", "smb://[::1]:1445/share/"),
    ],
)
def test_a_start_address_has_one_spelling(typed, stored):
    assert kind_for(typed).start_address(typed) == stored


@pytest.mark.parametrize(
    "typed",
    [
        *(r"\\files", "smb://", "smb://files:99999/share", "smb://ada:secret@files/share"),
        *("smb://files/share/../other", "smb://files/share/a%5Cb", r"\\files\share\a:stream"),
    ],
)
def test_a_bad_start_address_is_refused(typed):
    with pytest.raises(AddressError):
        kind_for(typed).start_address(typed)


def assert_saved_and_sealed():
    source = ContentSource.objects.get()
    assert (source.kind, source.settings["user"]) == ("smb", ACCOUNT["user"])
    assert unsealed(source.sealed_secrets) == {"password": SECRET}
    assert SECRET not in repr(ContentSource.objects.values().get()) + run("dump")


def test_the_api_takes_settings_and_seals_the_password(api):
    assert SECRET not in repr(api("POST", "/sources", SOURCE | {"settings": ACCOUNT}, status=201))
    assert_saved_and_sealed()


def test_yaml_takes_settings_and_seals_the_password(db, tmp_path):
    (file := tmp_path / "file.yaml").write_text(
        "sources:\n- name: Files\n  kind: smb\n  start_addresses: ['smb://files.test/share']\n"
        f"  settings: {{user: CORP\\crawler, password: {SECRET}}}\n"
    )
    assert SECRET not in run("apply", str(file))
    assert_saved_and_sealed()


@pytest.mark.parametrize(
    "given",
    [
        {"settings": {"user": "crawler"}},
        {"settings": {"password": SECRET}},
        {"settings": ACCOUNT | {"pasword": SECRET}},
        {"settings": ACCOUNT | {"share_readers": "staff"}},
        {"settings": ACCOUNT, "user": "other"},
        {"settings": [SECRET]},
    ],
)
def test_bad_settings_are_refused(api, given):
    assert SECRET not in repr(api("POST", "/sources", SOURCE | given, status=422))
    assert not ContentSource.objects.exists()


def test_an_address_that_the_guard_refuses_is_not_connected_to(monkeypatch):
    monkeypatch.setattr(connection, "refusal", lambda ip, **_: "No." if ip == "127.0.0.1" else "")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        with pytest.raises(connection.Unreachable):
            connection.ServerConnection(*listener.getsockname()).connect()
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()
