"""Addresses are shown decoded, and found however they are typed."""

import re
import unicodedata
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jobs.policy.addresses.partial_match import readings
from jobs.policy.addresses.readable import readable
from jobs.policy.addresses.urls import resolve


@pytest.mark.parametrize(
    ("exact", "shown"),
    [
        ("http://a.test/%C3%9Cber%20uns?q=%E6%97%A5%E6%9C%AC", "http://a.test/Über uns?q=日本"),
        ("https://www.xn--bcher-kva.test:8443/xn--p1ai", "https://www.bücher.test:8443/xn--p1ai"),
        ("http://xn--e1afmkfd.xn--p1ai/", "http://пример.рф/"),
        ("file:///srv/50%25%20%231%2C%0A.txt", "/srv/50% #1,%0A.txt"),
        ("file://nas/team/a%20b", r"\\nas\team\a b"),
        ("smb://nas/team/HR%20%26%20L%C3%B6hne/", "\\\\nas\\team\\HR & Löhne\\"),
        ("smb://nas/team/a", r"\\nas\team\a"),
        ("smb://nas:4455/team/a%20%26%2050%25", "smb://nas:4455/team/a & 50%25"),
        ("It redirects to http://a.test/%C3%A4, 5%25", "It redirects to http://a.test/ä, 5%25"),
        ("The name xn--bcher-kva.test is unknown.", "The name bücher.test is unknown."),
    ],
)
def test_what_is_decoded(exact, shown):
    assert readable(exact) == shown


@pytest.mark.parametrize(
    "exact",
    [
        "http://a.test/a%2Fb%3F%23%25%5C%3B?x=%26%3D%2B",
        "http://a.test/%00%0A%1B%7F%C2%85%E2%80%AE%E2%80%8F%E2%81%A6%E2%80%8B%E3%85%A4%C2%A0",
        "http://a.test/%EF%BC%8F%E2%88%95%FC%C3",
        "http://a.test/a%20%20b%20",
        "http://xn--pple-43d.test/",  # a Cyrillic a among Latin letters
        "http://xn--80ak6aa92e.test/",  # only Cyrillic letters that look Latin
        "http://xn--a.test/",
        "Crawl rule 1 (regex:^http://a.test/a%20b) excludes it.",
    ],
)
def test_what_would_mislead_stays(exact):
    assert readable(exact) == exact


@given(st.text())
def test_a_shown_address_leads_to_the_same_place(name):
    exact = resolve("http://a.test/", f"/x{quote(name)}?y={quote(name)}")
    assert readable(exact).isprintable()
    assert resolve("http://a.test/", readable(exact)) == exact


@given(st.text("aCs3 %+/.(üÜßΣςж日が한", min_size=1), st.sampled_from(["NFC", "NFD"]))
def test_any_name_is_found_in_either_case_and_form_escaped_or_not(name, form):
    stored = f"http://a.test/{quote(unicodedata.normalize(form, name))}"
    for typed in (name, name.lower(), quote(name), unicodedata.normalize("NFD", name)):
        assert any(
            re.search(expression, stored) and any(hint.lower() in stored.lower() for hint in hints)
            for expression, hints in readings(typed, [])
        )
