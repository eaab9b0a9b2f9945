import pytest

from jobs.policy.addresses.identity import Identity, NeedlessPart, PartKind
from jobs.policy.addresses.patterns import parse_pattern
from jobs.policy.scope.families import Shape
from jobs.policy.scope.needless_parts import differences

SITE = "http://a.test"


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("/cal/2024/03", "/cal/1999/12"),
        ("/cal/2024/maerz/5", "/cal/2025/april/17"),
        ("/cal?date=15.03.2024", "/cal?date=1.4.2031"),
        ("/cal?d=20240315&view=day", "/cal?d=20250101&view=day"),
        ("/cal?month=march&year=2024", "/cal?month=may&year=2025"),
        ("/cal?m=3&a=2024", "/cal?m=12&a=2025"),
        ("/cal/2024-W11", "/cal/2025-W01"),
        ("/cal?time=1710460800", "/cal?time=1710547200"),
        ("/cal/1710460823", "/cal/2010547223"),
    ],
)
def test_dates_of_one_view_are_one_family_that_its_rule_matches(one, other):
    one, other = Shape(SITE + one), Shape(SITE + other)
    assert (one.is_dated, other.is_dated, one.calendar) == (True, True, other.calendar)
    assert parse_pattern(f"regex:{one.calendar}").matches(other.address)


@pytest.mark.parametrize("path", ["/room?id=2024", "/list/1999", "/part/120240315", "/v/3.11.2"])
def test_a_number_is_no_date(path):
    assert not Shape(SITE + path).is_dated


@pytest.mark.parametrize(
    ("one", "other", "names"),
    [
        ("/a?x=1&sid=9f2c41d7", "/a?x=1", ["sid"]),
        ("/a;v=9f2c41d7", "/a;v=77ab03e5", ["v"]),
        ("/s/9f2c41d7/a", "/s/77ab03e5/a", ["s"]),
        ("/(S(k2j4h5g6f7d8))/a", "/a", [""]),
        ("/a?at=1710460823", "/a?at=1710460831", ["at"]),
        ("/en/a", "/de/a", []),
        ("/news-2023/a", "/news-2024/a", []),
        ("/a?page=8", "/a?page=9", []),
        ("/a?day=2024-03-05", "/a?day=2024-03-06", []),
        ("/a?lang=en&sid=9f2c41d7", "/a?lang=de&sid=77ab03e5", []),
    ],
)
def test_which_differences_may_be_needless(one, other, names):
    parts = differences(SITE + one, SITE + other)
    assert [part.name for part in parts] == names
    identity = Identity(needless_parts=tuple(part.dropped for part in parts))
    assert (identity.key(SITE + one) == identity.key(SITE + other)) is bool(names)


def test_a_part_is_dropped_only_on_its_host_and_in_its_form():
    part = NeedlessPart(SITE, PartKind.PARAMETER, "sid", "[0-9a-f]{8,}")
    assert part.removed_from(f"{SITE}/a?sid=9f2c41d7&x=1") == f"{SITE}/a?x=1"
    for address in (f"{SITE}/a?sid=5", f"{SITE}.org/a?sid=9f2c41d7"):
        assert part.removed_from(address) == address
