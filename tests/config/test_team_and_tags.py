"""A source's team and tags are settings like any other."""

import pytest

from jobs.models import ContentSource, HistoryEntry, Team
from tests.commands.test_crawl import run
from tests.config.conftest import DOORS, Refused, described
from tests.screen import Screen
from tests.views.test_admin import as_shown


@pytest.fixture(autouse=True)
def team(db):
    return Team.objects.create(name="Web team")


@pytest.mark.parametrize("door", DOORS[:-1])
def test_each_door_sets_refuses_and_clears_them(doors, door):
    doors.add("a.test")
    edit = getattr(doors, door)
    edit(team="Web team", tags=" Nightly,Büro  Köln, nightly,")
    wanted = {"team": "Web team", "tags": ["büro köln", "nightly"]}
    assert described().items() >= wanted.items()
    assert HistoryEntry.objects.latest("id").differences == [
        ["team", "", "Web team"],
        ["tags", "", "büro köln; nightly"],
    ]
    for values, cause in (
        ({"team": "Nobody"}, "There is no team “Nobody”"),
        ({"tags": "x" * 51}, "longer than 50"),
        ({"tags": ",".join(map(str, range(21)))}, "may have 20 tags"),
    ):
        with pytest.raises(Refused, match=cause):
            edit(**values)
    edit(connections=2)
    assert described().items() >= wanted.items()
    edit(team=None, tags=None)
    assert described().items() >= {"team": "", "tags": []}.items()


def test_a_dump_names_the_team_and_applies_without_a_change(doors, team):
    added = doors.add("a.test", team="Web team", tags=["2026", "b"])
    assert (added["team"], ContentSource.objects.get().team) == ("Web team", team)
    dump, entries = run("dump"), HistoryEntry.objects.count()
    assert "team: Web team" in dump
    doors.apply(dump)
    assert (described()["tags"], HistoryEntry.objects.count()) == (["2026", "b"], entries)


def test_a_form_that_lacks_the_fields_keeps_them(doors, admin_client):
    path = f"/sources/{doors.add('a.test', team='Web team', tags=['b'])['id']}/edit/"
    fields = as_shown(Screen(admin_client.get(path)), "#source-form") | {"name": "Renamed"}
    del fields["team"], fields["tags"]
    admin_client.post(path, fields)
    assert described().items() >= {"name": "Renamed", "team": "Web team", "tags": ["b"]}.items()
