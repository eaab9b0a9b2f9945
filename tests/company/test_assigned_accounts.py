"""A directory account that is assigned to a local person, against a real Samba domain."""

import pytest
from django.contrib.auth.models import User

from jobs.engine.access import identity_names
from jobs.models import Assignment, Directory, HistoryEntry
from tests.commands.test_crawl import run
from tests.company.directories import use_directory
from tests.company.people import named
from tests.connectors.smb.shares import SharePlace, ShareSource, allow, deny

pytestmark = [pytest.mark.slow, pytest.mark.domain, pytest.mark.django_db]


@pytest.fixture
def ada(domain):
    use_directory(domain)
    return domain.add_user(domain.new_name("ada"))


@pytest.fixture
def assign(ada, visit):
    """To the local person who has the same name as the account."""
    path = f"/system/people/{User.objects.create(username=ada).pk}/identities/"
    return lambda name, **others: visit(path, directory_account=name, **others)


def test_it_brings_its_groups_and_follows_the_directory(domain, ada, assign, clock):
    team = domain.add_group(domain.new_name("team"), [ada])
    assert assign("no such one").text(".errorlist")
    assert f"CORP\\{team} ({domain.sid(team)})" in assign(ada).text("#identities")
    assert HistoryEntry.objects.get(subject=ada).differences == [
        ["directory_account", "", f"CORP\\{ada}"]
    ]
    assert {f"sid:{domain.sid(team)}", f"group:{team}"} <= named(ada).identities
    assert team in identity_names.held_groups()
    domain.remove_members(team, ada)
    clock.skip(minutes=10)
    for _ in ("asked", "stored"):
        held = named(f"person:{ada}").identities
        assert (f"sid:{domain.sid(ada)}" in held, f"group:{team}" in held) == (True, False)
    assign("")
    assert len(named(f"person:{ada}").identities) == 1


def test_it_does_not_pass_to_the_next_holder_of_its_name(domain, ada, assign, clock):
    assign(ada)
    domain.delete(ada)
    domain.add_user(ada)
    assign(f"CORP\\{ada}", groups="sales")
    clock.skip(minutes=10)
    reader = named(f"person:{ada}")
    assert (reader.identities, bool(reader.doubt)) == (set(), True)
    domain.disable(ada)
    assert assign(ada).text(".errorlist")


def test_the_last_answer_holds_for_fifteen_minutes(domain, ada, assign, clock):
    assign(ada)
    sid = f"sid:{domain.sid(ada)}"
    Directory.objects.update(authority="")  # its certificate is no longer trusted
    clock.skip(minutes=14)
    assert sid in named(f"person:{ada}").identities
    assert identity_names.names_of([sid]) == {sid: domain.sid(ada)}
    clock.skip(minutes=2)
    reader = named(f"person:{ada}")
    assert (reader.identities, bool(reader.doubt)) == (set(), True)
    assign("")
    assert not Assignment.objects.get().directory_key


def test_explain_names_the_group_that_a_folder_of_a_share_denies(domain, ada, assign):
    team = domain.add_group(domain.new_name("team"), [ada])
    source = ShareSource(place := SharePlace(domain), {"hr/pay/a.txt": "salaries"})
    place.set_acl("hr", deny(domain.sid(team)), allow("WD"))
    source.crawl()
    assign(ada)
    told = run("explain", f"{place.start}hr/pay/a.txt", f"--as={ada}")
    entry = f"denies {ada}, by its entry for CORP\\{team} ({domain.sid(team)})."
    assert rf"The folder \\{domain.host}\{place.name}\hr\ {entry}" in told
