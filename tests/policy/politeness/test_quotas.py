from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jobs.policy.addresses.patterns import parse_pattern
from jobs.policy.common.decoding import UTF_8, decode
from jobs.policy.imports.quota_list import ListError, numbered, read_list
from jobs.policy.politeness.quotas import HOUR, Charge, QuotaIndex, free_at, line_for, to_reserve

NOW = datetime(2026, 1, 1, tzinfo=UTC)
PLAIN = "example.com#100\nexample.com/café/#5\ndomain:example.org#1000\nexample.net/private/\n"


def read(text):
    return [str(line) for line in read_list(numbered(text))]


@pytest.mark.parametrize(
    "file",
    [
        PLAIN.replace("\n", "\r\n").encode(),
        PLAIN.replace("\n", "\r").encode(),
        *(PLAIN.encode(name) for name in ("utf-8-sig", "utf-16")),
        PLAIN.replace("\n", "\n\n  \n  # site#5\n").encode(),
        "# für Müller\n".encode("cp1252") + PLAIN.encode(),
        PLAIN.replace("#", " \t#\xa0").encode(),
        PLAIN.upper().encode(),
        PLAIN.replace("example.com#", "https://www.example.com/#").encode(),
        PLAIN.replace("example.net/private/", "http://example.net/private/*").encode(),
        PLAIN.replace("#1000", "#1,000  # agreed in May").encode(),
        (PLAIN + "HTTP://Example.com:80#100\nexample.com/caf%C3%A9/#5").encode(),
    ],
)
def test_a_list_reads_the_same_however_it_was_saved(file):
    assert read(decode(file, UTF_8).text) == PLAIN.split()


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("a.test#abc", "“abc” after the # is not a whole number"),
        ("a.test#", "not a whole number"),
        ("a.test#1.5", "not a whole number"),
        ("a.test#1#2", "not a whole number"),
        ("a.test#-5", "“-5” after the # is negative"),
        ("a.test#" + "9" * 5000, "1,000,000,000 at most"),
        ("a.test/ 100", "holds a space"),
        ("a.test/old/,10", "Put a # before the number"),
        (r"/old\/\d+/#5", "without slashes around it"),
        ("a.test,100", "does not start with a server"),
        ("ftp://a.test#5", "does not start with a server"),
        ("regex:(#5", "regular expression is not valid"),
        ("a.test/caf\ufffd", "Save the list as UTF-8"),
        ("a.test/\x1b[2J", "unreadable characters"),
        ("https://www.OK.test/#2", "ok.test has a quota of 2 here, but has a quota of 1 on line 1"),
        ("ok.test", "is disallowed here, but has a quota of 1 on line 1"),
    ],
)
def test_a_bad_line_is_refused_with_its_number(line, cause):
    with pytest.raises(ListError) as refusal:
        read(f"ok.test#1\n\n{line}\nfine.test#2")
    (message,) = refusal.value.args
    assert message.startswith("Line 3: ")
    assert cause in message


@pytest.mark.parametrize(
    ("site", "matched", "other"),
    [
        ("a.test?print=1", "http://a.test/?print=1", "http://a.test/"),
        ("*.a.test", "http://b.a.test:81/", "http://b.a.test.au/?u=b.a.test"),
        ("*.bücher.test", "http://b.xn--bcher-kva.test/", "http://b.test/"),
        ("a.test:80", "http://a.test/", "http://b.test/"),
        ("a.test.", "http://a.test/", "http://b.test/"),
        ("*.min.js", "http://a.test/x.min.js", "http://a.test/"),
    ],
)
def test_a_site_means_what_it_says(site, matched, other):
    index = QuotaIndex([line_for(site, 1)])
    assert (len(index.matching(matched)), index.matching(other)) == (1, [])


_SITES = st.builds(
    "".join,
    st.tuples(
        st.sampled_from(
            ["a.test", "www.a.test", "b.a.test", "A.test:81", "*.a.test", "*", "[::1]"]
        ),
        st.sampled_from(["", "/", "/x", "/X/y", "/*y", "/x$", "/é", "/%78", "/x?q", "/$"]),
    ),
) | st.sampled_from(["domain:a.test", "domain:test", "/x/", "regex:y$", "regex:%C3", "regex:a\\."])
_ORIGINS = st.sampled_from(
    ["http://a.test", "https://www.a.test", "http://b.a.test", "http://a.test:81", "http://[::1]:8"]
)
_PATHS = st.sampled_from(["/", "/x", "/X/y", "/xy", "/%C3%A9", "/%78/", "/x?q=1", "/z.a.test"])


@given(st.lists(_SITES, max_size=12), _ORIGINS, _PATHS)
def test_the_index_finds_what_trying_every_typed_pattern_finds(sites, origin, path):
    index = QuotaIndex(line_for(site, 1) for site in sites)
    expected = {line_for(s, 1).key for s in sites if parse_pattern(s).matches(origin + path)}
    assert sorted(line.key for line in index.matching(origin + path)) == sorted(expected)
    assert {line.key for line in index.covering(origin)} <= expected


@given(_SITES)
def test_a_saved_line_reads_back_as_itself(site):
    line = line_for(site, 3)
    assert read_list(numbered(str(line))) == [line]


@given(st.integers(1, 6), st.lists(st.tuples(st.integers(-59, 1), st.integers(0, 3))))
def test_the_next_fetch_is_free_as_soon_as_the_last_hour_has_room(per_hour, made):
    charges = [Charge(NOW + timedelta(minutes=minute), count) for minute, count in made]
    moments = (NOW + timedelta(minutes=minute) for minute in range(70))
    first = next(m for m in moments if sum(n for at, n in charges if at > m - HOUR) < per_hour)
    assert free_at(per_hour, charges, NOW) == first


def test_a_quota_of_nothing_is_never_free():
    assert free_at(0, [], NOW) is None
    assert free_at(0, [Charge(NOW, 1)], NOW) is None


@pytest.mark.parametrize(
    ("free", "waiting", "wanted", "reserved"),
    [(7, 1, 16, 1), (3, 4, 16, 3), (100, 1, 16, 10), (10_000, 1, 16, 16), (-2, 1, 16, 0)],
)
def test_no_more_than_a_tenth_of_what_is_free_is_reserved_ahead(free, waiting, wanted, reserved):
    assert to_reserve(free, waiting, wanted) == reserved
