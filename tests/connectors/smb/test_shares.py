"""Against a real Samba server: logins, refusals, locks, links and what a crawl leaves alone."""

import os
from contextlib import contextmanager

import pytest
from django.utils import timezone
from smbprotocol.open import RequestedOplockLevel

from jobs.connectors.smb import connection, server_facts
from jobs.connectors.smb.rpc import CallFailed
from jobs.engine.core.address_lookup import read_address
from jobs.engine.core.profiles import profile_of
from jobs.engine.diagnostics.explain import explain
from jobs.engine.diagnostics.trial_fetch import fetch_now
from jobs.engine.lifecycle import control
from jobs.models import Document, SearchEntry
from jobs.policy.common.job_states import JobState
from jobs.policy.common.masking import MASK
from jobs.policy.content.results import Answer, ErrorCause
from tests.connectors.contract import DOCUMENTS
from tests.connectors.smb.shares import ALL, READ, SharePlace, ShareSource, allow, deny
from tests.crawler import counts
from tests.domain import PASSWORD
from tests.site import prose

pytestmark = [pytest.mark.domain, pytest.mark.slow, pytest.mark.django_db]

ADA, BOB = "S-1-5-21-1-2-3-1001", "S-1-5-21-1-2-3-1002"
EVERY_FILE = set(DOCUMENTS)


@pytest.fixture
def source(place):
    (source := ShareSource(place, DOCUMENTS)).crawl()
    assert source.open_to(ADA) == EVERY_FILE
    return source


@contextmanager
def held_open(place, path, access, **fields):
    """Another client has the file open."""
    other = connection.ServerConnection(place.domain.host, 445)
    other.connect()
    try:
        other.log_in(connection.Account("CORP\\Administrator", PASSWORD, "ntlm"))
        message = connection.open_message(path.split("/"), access)
        for name, value in fields.items():
            message[name] = value
        yield other, other.ask(place.name, message)[0]
    finally:
        other.close()


def refuse(*_):
    raise CallFailed(5)


def test_a_change_of_an_acl_alone_is_found_and_reads_no_file(source, place, domain):
    ada = domain.sid(domain.add_user(domain.new_name("ada")))
    place.set_acl("a.txt", allow(ada))
    source.crawl()
    assert (source.open_to(ada), source.open_to(BOB)) == (EVERY_FILE, EVERY_FILE - {"a.txt"})
    assert place.downloads == []
    place.set_acl("team", allow(ada))
    source.crawl()
    assert (source.open_to(ada), source.open_to(BOB), place.downloads) == (EVERY_FILE, set(), [])
    domain.set_share_acl(place.name, f"D:{deny(ada)}{allow('WD')}")
    source.crawl()
    assert (source.open_to(ada), place.downloads) == (set(), [])


def test_the_folders_above_the_start_count_unless_the_server_bypasses_them(place, monkeypatch):
    source = ShareSource(place, DOCUMENTS, starts=["team/plans/"])
    place.set_acl("team", allow("BA"))
    source.crawl()
    assert source.open_to(ADA) == set()
    monkeypatch.setattr(server_facts, "is_windows", lambda server: True)
    source.crawl()
    assert source.open_to(ADA) == {"team/plans/c.txt"}
    source.edit(traverse="needed")
    source.crawl()
    assert source.open_to(ADA) == set()


def test_a_posix_mode_that_shuts_a_group_out_lets_nobody_in(source, place):
    (place.folder / "a.txt").chmod(0o604)
    source.crawl()
    assert source.open_to(ADA) == EVERY_FILE - {"a.txt"}


def test_a_refused_file_or_subfolder_is_withheld_and_kept(source, place):
    place.set_acl("a.txt", allow("DA"), crawler=0)
    place.set_acl("team/plans", allow("DA"), crawler=0)
    assert not source.crawl().counts["removed"]
    assert (source.texts(), source.open_to(ADA)) == (DOCUMENTS, {"team/b.txt"})
    causes = {source.document(path).error_cause for path in ("a.txt", "team/plans/")}
    assert causes == {ErrorCause.DENIED}
    place.set_acl("a.txt", allow("WD"))
    place.set_acl("team/plans", allow("WD"))
    source.crawl()
    assert source.open_to(ADA) == EVERY_FILE


@pytest.mark.parametrize("refusing", ["share", "start folder"])
def test_a_share_that_refuses_everything_leaves_the_last_permissions(source, place, refusing):
    if refusing == "share":
        place.domain.set_share_acl(place.name, f"D:{allow('BA', ALL)}")
    else:
        place.set_acl("", allow("BA", ALL), crawler=0x20)
        place.set_acl("team", allow("BA", ALL), crawler=0)
    assert source.crawl().counts["failed"]
    assert (source.texts(), source.open_to(ADA)) == (DOCUMENTS, EVERY_FILE)


def test_a_refused_start_folder_is_withheld_while_another_opens(place):
    documents = DOCUMENTS | {"other/d.txt": prose(4)}
    (source := ShareSource(place, documents, starts=["team/", "other/"])).crawl()
    place.set_acl("team", allow("BA", ALL), crawler=0)
    source.crawl()
    assert source.document("team/").error_cause == ErrorCause.LOGIN
    assert (len(source.texts()), source.open_to(ADA)) == (3, {"other/d.txt"})


def test_an_unreadable_share_acl_withholds_until_its_readers_are_given(source, monkeypatch):
    monkeypatch.setattr(server_facts, "share_descriptor", refuse)
    source.crawl()
    assert all(rule.problem for rule in source.rules().values())
    source.edit(share_readers=BOB)
    source.crawl()
    assert (source.open_to(ADA), source.open_to(BOB)) == (set(), EVERY_FILE)


def test_a_share_acl_that_samba_leaves_out_lets_in_nobody(source, place, domain, monkeypatch):
    domain.set_share_acl(place.name, f"D:{deny(ADA)}{allow('WD')}")
    source.crawl()
    assert (source.open_to(ADA), source.open_to(BOB)) == (set(), EVERY_FILE)
    domain.stop_rpc_server()
    monkeypatch.setattr(server_facts, "_GET_FILE_SECURITY", server_facts._SERVER_GET_INFO)
    source.crawl()
    assert (source.texts(), source.open_to(ADA), source.open_to(BOB)) == (DOCUMENTS, set(), set())


def test_a_local_group_whose_members_are_unknown_lets_nobody_in(source, place, monkeypatch):
    place.set_acl("a.txt", allow("BU"))
    place.set_acl("team/b.txt", deny("BG"), allow("WD"))
    source.crawl()
    assert source.open_to(ADA) == EVERY_FILE
    told_before = source.reason("")
    monkeypatch.setattr(server_facts, "members_of", refuse)
    source.crawl()
    assert source.open_to(ADA, "S-1-5-32-545") == {"team/plans/c.txt"}
    assert source.reason("") != told_before


@pytest.mark.parametrize("spelling", ["{}@corp.test", "CORP\\{}"])
def test_a_wrong_password_pauses_the_job_after_one_try(place, domain, spelling, monkeypatch, clock):
    user = domain.add_user(domain.new_name("robot"))
    place.settings = {"user": spelling.format(user), "password": PASSWORD}
    documents = {f"{number}/a.txt": prose(number) for number in range(6)}
    source = ShareSource(place, documents, starts=[f"{number}/" for number in range(6)])
    source.crawl()
    domain.modify(domain.base_dn, "modify", "replace: lockoutThreshold", "lockoutThreshold: 50")
    log_in, tries = connection.ServerConnection.log_in, []
    monkeypatch.setattr(
        connection.ServerConnection, "log_in", lambda *given: tries.append(1) or log_in(*given)
    )
    source.edit(password="wrong")
    source.start()
    source.work()
    assert (source.job.state, len(tries)) == (JobState.PAUSED, 1)
    assert MASK not in source.job.paused_because
    assert int(domain.attribute(user, "badPwdCount")) <= 1
    assert (source.texts(), source.open_to(ADA)) == (documents, set(documents))

    source.edit(password=PASSWORD)
    clock.skip(minutes=1)
    control.send(source.job_id, control.Event.RESUME, timezone.now())
    source.work()
    assert (source.job.state, source.job.last_crawl.counts["failed"]) == (JobState.IDLE, 0)
    assert (source.texts(), source.open_to(ADA)) == (documents, set(documents))


def test_a_locked_file_keeps_its_text_and_is_read_once_it_is_free(source, place):
    place.put("a.txt", prose(4))
    with held_open(place, "a.txt", ALL, share_access=0):
        assert counts(source.crawl()).keys() == {"unchanged", "failed"}
    assert (source.texts(), source.open_to(ADA)) == (DOCUMENTS, EVERY_FILE)
    source.crawl()
    assert source.texts()["a.txt"] == prose(4)


def test_a_file_is_read_while_a_writer_has_it_open(source, place):
    place.put("a.txt", prose(4))
    with held_open(place, "a.txt", ALL):
        source.crawl()
    assert source.texts()["a.txt"] == prose(4)


def test_a_writer_gets_in_while_a_file_is_being_read(source, place, monkeypatch):
    read, writes = connection.ServerConnection.read, []

    def read_beside_a_writer(server, share, *arguments):
        if share == place.name:
            with held_open(place, "a.txt", ALL) as (_, opened):
                writes.append(opened)
        return read(server, share, *arguments)

    monkeypatch.setattr(connection.ServerConnection, "read", read_beside_a_writer)
    place.put("a.txt", prose(4))
    source.crawl()
    assert (len(writes), source.texts()["a.txt"]) == (1, prose(4))


def test_a_recheck_breaks_no_lease(source, place):
    """smbprotocol cannot take a break, which would end the other client's connection."""
    lease = b"".join(
        (
            bytes.fromhex("00000000 1000 0400 0000 1800 20000000"),
            b"RqLs\0\0\0\0" + os.urandom(16) + (7).to_bytes(16, "little"),
        )
    )
    level = RequestedOplockLevel.SMB2_OPLOCK_LEVEL_LEASE
    with held_open(
        place, "a.txt", ALL, requested_oplock_level=level, buffer_contexts=lease
    ) as held:
        other, opened = held
        assert (opened[2], opened[-16]) == (level, 7)  # it may cache reads, writes and the handle
        assert counts(source.crawl()).keys() == {"unchanged"}
        other.ask(place.name, connection.close_message(opened[64:80]))


def test_access_times_stay_if_the_account_may_write(place):
    source = ShareSource(place, DOCUMENTS)
    paths = [place.folder / name for name in ("a.txt", "team")]
    for path in paths:
        place.set_acl(path.name, allow("WD"), crawler=READ | 0x116)
        os.utime(path, (1_000_000_000, 1_100_000_000))
    source.crawl()
    assert source.texts() == DOCUMENTS
    assert {(p.stat().st_atime, p.stat().st_mtime) for p in paths} == {(10**9, 11 * 10**8)}


def test_links_and_clutter_are_left_out(domain):
    place = SharePlace(domain, **{"msdfs root": "yes"})
    clutter = ["$RECYCLE.BIN/x.txt", "team/~$plan.txt", "#snapshot/a.txt"]
    source = ShareSource(place, DOCUMENTS | dict.fromkeys(clutter, prose(9)))
    (place.folder / "elsewhere").symlink_to(f"msdfs:{domain.host}\\sysvol")
    (place.folder / "alias").symlink_to("team")
    (place.folder / "team/loop").symlink_to("..")
    assert not source.crawl().counts["failed"]
    assert source.texts() == DOCUMENTS
    assert source.document("alias/").answer == Answer.DISALLOWED
    assert not Document.objects.filter(address__contains="elsewhere").exists()


def test_only_what_a_start_address_names_gets_the_password(source, place, monkeypatch):
    source.edit(rules=[("include", "smb://127.0.0.2/")])
    monkeypatch.setattr(connection.ServerConnection, "connect", tried := Tried())
    for address in ("smb://127.0.0.2/share/a.txt", f"smb://{place.domain.host}/sysvol/"):
        assert not fetch_now(profile_of(source.job), address, None).works
    assert not tried


class Tried(list):
    def __call__(self):
        self.append(True)


def test_a_long_folder_and_a_large_file_are_read_whole(place):
    text = " ".join(f"word{number}" for number in range(150_000))
    source = ShareSource(place, {"big.txt": text})
    for number in range(700):
        (place.folder / f"{'long name ' * 5}{number}.exe").touch()
    source.crawl()
    assert source.document("big.txt").size == len(text)
    assert Document.objects.count() == 702
    assert place.downloads == ["big.txt"]


def test_an_emptied_start_folder_removes_nothing(source, place):
    for path in ("a.txt", "team/plans/c.txt", "team/b.txt"):
        place.delete(path)
    source.crawl()
    assert source.texts() == DOCUMENTS


def test_results_show_a_unc_path_that_explain_finds(source, place):
    host, name = place.domain.host, place.name
    assert SearchEntry.objects.filter(address=f"file://{host}/{name}/team/b.txt").exists()
    for typed in (f'"\\\\{host}\\{name.upper()}\\team\\b.txt"', f"file://{host}/{name}/team/b.txt"):
        (found,) = explain(read_address(typed), None, timezone.now())
        assert found.is_indexed


@pytest.mark.parametrize("dialect", [0x202, 0x210, 0x300, 0x302])
def test_older_versions_of_smb(place, monkeypatch, dialect):
    connect = connection.Connection.connect
    monkeypatch.setattr(
        connection.Connection, "connect", lambda self, timeout: connect(self, dialect, timeout)
    )
    (source := ShareSource(place, DOCUMENTS)).crawl()
    assert (source.texts(), source.open_to(ADA)) == (DOCUMENTS, EVERY_FILE)


def test_other_and_oversized_files_are_found_by_name_under_their_own_acl(source, place):
    for name in ("plan.dwg", "photo.jpg", "backup.zip"):
        place.put(name, "unread")
    place.set_acl("plan.dwg", allow(BOB))
    os.truncate(place.folder / "backup.zip", 5 * 2**30)
    assert counts(source.crawl())["added"] == 3
    assert source.open_to(ADA) == EVERY_FILE | {"photo.jpg", "backup.zip"}
    assert "plan.dwg" in source.open_to(BOB)
