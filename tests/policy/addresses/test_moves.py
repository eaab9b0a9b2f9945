import pytest
from hypothesis import given
from hypothesis import strategies as st

from jobs.policy.addresses.moves import Move, shown_by
from jobs.policy.addresses.patterns import parse_pattern
from jobs.policy.scope.moved_rules import patterns_after

A, B = "https://a.test", "https://b.test"


@pytest.mark.parametrize(
    ("old", "new", "address", "expected"),
    [
        ("/docs/", "/new/", "/docs", "/new"),
        ("/docs", "/new", "/docs/a?b=/docs/", "/new/a?b=/docs/"),
        ("/docs", "/new", "/docs;v=1#/route", "/new;v=1#/route"),
        ("/docs", "/new", "/docs-old/a", "/docs-old/a"),
        ("/docs", "/new", "/Docs/a", "/Docs/a"),
        ("/docs", "/", "/docs?a", "/?a"),
        ("/docs", "/", "/docs/docs/a", "/docs/a"),
        ("/", "/docs", "/a", "/docs/a"),
        ("/", "/docs", "/docs/a", "/docs/a"),
        ("/~ada/caf%C3%A9", "/new", "/%7Eada/caf%c3%a9/%7Ex", "/new/%7Ex"),
    ],
)
def test_where_an_address_goes(old, new, address, expected):
    assert Move.between(A + old, A + new).of(A + address) == A + expected


@pytest.mark.parametrize("other", ["https://a.test:8443/", "https://a.test.b/", "http://a.test/"])
def test_another_origin_stays(other):
    assert not Move.between(f"{A}/", f"{B}/").takes(other)


def test_a_link_may_name_the_old_server_in_any_way():
    assert Move.between(f"{A}/", f"{B}/").of_link("http://www.a.test/x") == f"{B}/x"
    assert Move.between("http://a.test/", f"{A}/").of_link(other := "http://www.a.test/") == other


@pytest.mark.parametrize(
    ("address", "target", "expected"),
    [
        (f"{A}/docs/a", f"{B}/docs/a", [f"{A}/", f"{B}/"]),
        (f"{A}/docs/", f"{A}/manual/index.html", [f"{A}/docs/", f"{A}/manual/"]),
        (f"{A}/docs", f"{A}/docs/", None),
        (f"{A}/", f"{A}/index.php?title=Main", None),
    ],
)
def test_the_move_that_a_redirect_shows(address, target, expected):
    move = shown_by(address, target)
    assert (move and move.stored) == expected


def test_capitals_do_not_count_where_the_server_ignores_them():
    assert Move.between(f"{A}/docs", f"{B}/New", True).of(f"{A}/DOCS/A") == f"{B}/New/A"


@pytest.mark.parametrize(
    ("old", "new", "pattern", "expected"),
    [
        (f"{A}/", f"{B}/", "a.test/private/*", ["b.test/private/*"]),
        (f"{A}/", "http://b.test:81/", "https://www.a.test/x$", ["http://b.test:81/x$"]),
        (f"{A}/", f"{B}/", "a.test", ["b.test"]),
        (f"{A}/", f"{B}/", "*/print/*", ["*/print/*"]),
        (f"{A}/", f"{B}/", "/private", ["/private"]),
        (f"{A}/", f"{B}/", "aa.test/x", ["aa.test/x"]),
        (f"{A}/", f"{B}/", "domain:a.test", ["domain:a.test", f"{B}/"]),
        (f"{A}/", f"{A}/v2", "/*.pdf$", ["/v2/*.pdf$"]),
        (f"{A}/", f"{A}/v2", "/v2/private", ["/v2/private"]),
        (f"{A}/docs", f"{A}/new", "/docs/private", ["/new/private"]),
        (f"{A}/docs", f"{A}/new", "/docs-old/", ["/docs-old/"]),
        (f"{A}/docs", f"{A}/new", "/docs", ["/docs", "/new"]),
        (f"{A}/docs", f"{A}/new", "*/docs/x/*", ["*/docs/x/*", "*/new/x/*"]),
        (f"{A}/caf%C3%A9", f"{A}/new", "/café/x", ["/new/x"]),
        (f"{A}/", f"{B}/", r"regex:^https://a\.test/\d+$", [r"regex:^https://b\.test/\d+$"]),
        (f"{A}/", f"{B}/", r"regex:^https?://a\.test/x", [r"regex:^https?://b\.test/x"]),
        (f"{A}/", f"{B}/", r"regex://a\.test\.org/", [r"regex://a\.test\.org/"]),
        (f"{A}/docs", f"{A}/new", r"regex:a\.test/docs\-old", [r"regex:a\.test/docs\-old"]),
        ("file:///srv/a/", "file:///mnt/b/", "/srv/a/hr/", ["/mnt/b/hr/"]),
        ("file:///srv/a/", "file:///mnt/b/", "file:///srv/a/x$", ["file:///mnt/b/x$"]),
        ("s3://one/", "s3://two/x/", "s3://one/hr/", ["s3://two/x/hr/"]),
    ],
)
def test_how_a_rule_is_rewritten(old, new, pattern, expected):
    assert patterns_after(Move.between(old, new), pattern, False, leaves_some=False) == expected


def test_a_rule_for_any_server_is_kept_for_those_that_stay():
    move = Move.between(f"{A}/docs", f"{A}/new")
    assert patterns_after(move, "/docs/x", False, leaves_some=True) == ["/docs/x", "/new/x"]


paths = st.lists(st.sampled_from(["/x", "/y", "/xy"]), max_size=2).map("".join)


@given(paths, paths, paths, paths, st.sampled_from(["", "a.test", A]), st.sampled_from(["/", "$"]))
def test_a_rule_matches_after_a_move_what_it_matched_before(old, new, rest, ruled, host, end):
    move, address = Move.between(f"{A}{old}/", f"{B}{new}/"), f"{A}{old}{rest}/page"
    pattern = f"{host}{old}{ruled}{'/page$' if end == '$' else end}"
    after = map(parse_pattern, patterns_after(move, pattern, False, leaves_some=False))
    assert any(p.matches(move.of(address)) for p in after) == parse_pattern(pattern).matches(
        address
    )
