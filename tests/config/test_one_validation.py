"""The screens, Django admin, YAML, the API and `crawl` accept and refuse the same values."""

import pytest
from django.core.management import CommandError

from jobs.config.source_validation import validate
from jobs.config.values import Invalid
from jobs.models import ContentSource
from tests.commands.test_crawl import run
from tests.config.conftest import DOORS, Refused, described

ACCEPTED = [
    {"crawl_setting": "custom", "max_server_hops": 2, "max_depth": 3, "user_agent": "Bot"},
    {"crawl_setting": "custom", "max_server_hops": None, "connections": 2, "delay": 0.5},
    {"continuous": True, "min_interval": "5 min", "max_interval": None, "checks_a_day": 9},
]
REFUSED = [
    ({"crawl_setting": "custom", "max_server_hops": -1}, "greater than or equal to 0"),
    ({"max_depth": 10**7}, "less than or equal to 1000000"),
    ({"connections": 0}, "greater than or equal to 1"),
    ({"user_agent": "Bøt"}, "plain letters"),
    ({"continuous": True, "max_interval": "5 min"}, "is below the minimum"),
    ({"continuous": True, "min_interval": None, "checks_a_day": 9}, "needs a minimum interval"),
]


@pytest.mark.slow
@pytest.mark.parametrize("door", DOORS)
def test_each_door_accepts_and_refuses_the_same(doors, door):
    doors.add("a.test")
    before, edit = described(), getattr(doors, door)
    for values, cause in REFUSED:
        with pytest.raises(Refused, match=cause):
            edit(**values)
    assert described() == before
    for values in ACCEPTED:
        edit(**values)
        assert described() == (before := before | values)


@pytest.mark.slow
@pytest.mark.parametrize("door", DOORS)
def test_a_hop_limit_needs_stored_links(doors, door):
    doors.add("a.test", hop_mode="keep_forever", store_links=False)
    with pytest.raises(Refused, match="no hop limits"):
        getattr(doors, door)(max_depth=2)


@pytest.mark.slow
@pytest.mark.parametrize("door", DOORS[:-1])
def test_server_hops_need_the_custom_setting_but_need_no_clearing(doors, door):
    doors.add("a.test", crawl_setting="custom", max_server_hops=2)
    edit = getattr(doors, door)
    with pytest.raises(Refused, match="only with the custom"):
        edit(crawl_setting="folder", max_server_hops=3)
    edit(crawl_setting="folder", max_server_hops=2)
    edit(crawl_setting="custom")
    assert ContentSource.objects.get().hop_limits.server_hops == 0


@pytest.mark.parametrize(
    ("setting", "option", "after"),
    [
        ("server", {"max_server_hops": 0}, "custom"),
        ("folder", {"max_server_hops": 0}, "folder"),
        ("folder", {"max_server_hops": None}, "custom"),
        ("page", {"max_depth": 2}, "server"),
    ],
)
def test_two_options_of_crawl_choose_the_crawl_setting(doors, setting, option, after):
    doors.add("a.test", crawl_setting=setting)
    doors.crawl(**option)
    assert described().items() >= {"crawl_setting": after, **option}.items()


def test_all_problems_come_at_once_each_with_its_path(db):
    rules = [{"action": "exclude", "pattern": pattern} for pattern in ("/a", "regex:(")]
    given = {"start_addresses": ["a.test", "", "htp://b.test"], "delay": -1, "rules": rules}
    with pytest.raises(Invalid) as refusal:
        validate(ContentSource(), given)
    paths = [problem.path for problem in refusal.value.problems]
    assert paths == [("start_addresses", 2), ("delay",), ("rules", 1, "pattern")]


def test_each_door_names_a_bad_address_in_its_own_way(doors):
    doors.add("a.test")
    starts = ["a.test", "htp://b.test"]
    for door, place in (("screen", "Line 2: "), ("yaml", r"start_addresses\[1\]: ")):
        with pytest.raises(Refused, match=f"{place}“htp"):
            getattr(doors, door)(start_addresses=starts)
    with pytest.raises(CommandError, match=r"^Address 2: “htp"):
        run("crawl", *starts)


@pytest.mark.slow
def test_only_a_shell_may_add_a_folder_outside_the_roots(doors, tmp_path):
    doors.add("a.test")
    for door in (doors.screen, doors.admin, doors.api):
        with pytest.raises(Refused, match="not under an allowed root"):
            door(start_addresses=[str(tmp_path)])
    doors.yaml(start_addresses=[str(tmp_path)])
    doors.screen(connections=2, subfolders=False)
    assert described().items() >= {"kind": "folder", "connections": 2, "subfolders": False}.items()


@pytest.mark.parametrize("table", [{"headers": {"A": "1\nB: 2"}}, {"cookies": {"a": "1; b=2"}}])
def test_one_header_or_cookie_cannot_become_two(doors, table):
    doors.add("a.test")
    with pytest.raises(Refused, match="plain letters"):
        doors.api(login=table)


def test_a_file_may_give_the_addresses_as_a_block_of_text(doors):
    doors.apply("sources:\n- name: Two\n  start_addresses: |\n    a.test\n    b.test\n")
    assert described()["start_addresses"] == ["https://a.test/", "https://b.test/"]


@pytest.mark.parametrize("key", ["max_depth", "max_server_hops"])
def test_empty_text_does_not_lift_a_limit(doors, key):
    doors.add("a.test", crawl_setting="custom", max_depth=2, max_server_hops=2)
    for edit in (doors.yaml, doors.api):
        with pytest.raises(Refused, match=f"{key}.*Give a whole number"):
            edit(**{key: ""})
    assert described()[key] == 2


def test_crawl_takes_none_only_for_an_option_that_may_be_empty(doors):
    doors.add("a.test")
    with pytest.raises(Refused, match="--connections: invalid int value: 'none'"):
        doors.crawl(connections=None)
