import pytest
from hypothesis import given
from hypothesis import strategies as st

from jobs.policy.addresses.identity import Identity
from jobs.policy.addresses.readable import readable
from jobs.policy.addresses.routes import route_as_path, routes_above, with_route
from jobs.policy.addresses.urls import (
    common_folder,
    folder_of,
    parent_of,
    path_of,
    query_of,
    resolve,
    resolve_route,
    route_of,
    typed_address,
    with_query_in,
    without_route,
)

APP = "http://a.test/app/"


@pytest.mark.parametrize(
    ("reference", "route"),
    [
        ("#/guide", "#/guide"),
        ("#!guide", "#!guide"),
        ("./#!/guide?tab=2;x", "#!/guide?tab=2;x"),
        ("#/?page=2", "#/?page=2"),
        ("#/guide#install", "#/guide"),
        (" #/a b/é\n", "#/a%20b/%C3%A9"),
        ("//me:secret@a.test/app/#/@me", "#/@me"),
        *[(none, "") for none in ("", "#", "#/", "#!", "#!/", "#/?", "#/#top", "#top", "#a#/b")],
    ],
)
def test_a_link_keeps_a_route_and_no_other_fragment(reference, route):
    address = resolve_route(f"{APP}#/here", reference)
    assert address == APP + route
    assert (without_route(address), route_of(address)) == (APP, route)
    assert resolve(f"{APP}#/here", reference) == APP


def test_only_web_pages_have_routes():
    assert resolve_route("notes://n/a", "b#/c") == "notes://n/b"
    assert resolve_route(APP, "mailto:me@a.test#/c") is None


def test_a_route_is_no_part_of_the_path_or_the_query():
    address = f"{APP}index.html#/a/b?c=d"
    assert (path_of(address), query_of(address)) == ("/app/index.html", "")
    assert (folder_of(address), parent_of(address)) == ("/app/", APP)
    assert query_of(f"{APP}?x=1#/a?c=d") == "x=1"
    assert common_folder([f"{APP}#/a/b", f"{APP}#/a/c"]) == APP


def test_a_route_stays_in_utf_8_on_a_page_in_another_encoding():
    assert resolve_route(APP, with_query_in("latin-1", "?é#/é?é")) == f"{APP}?%E9#/%C3%A9?%C3%A9"


@pytest.mark.parametrize(
    ("typed", "address"),
    [
        ("a.test#/Guide", "https://a.test/#/Guide"),
        (" localhost:81/app#!/a b?c#top", "http://localhost:81/app#!/a%20b?c"),
        ("a.test/#/", "https://a.test/"),
    ],
)
def test_a_typed_address_keeps_its_route(typed, address):
    assert typed_address(typed) == address


@pytest.mark.parametrize(
    ("spelling", "identity"),
    [
        ("#/%7Ea%2fb", "#/~a%2Fb"),
        ("#/a?utm_source=x&id=1", "#/a?id=1"),
        ("?utm_source=x#/a", "#/a"),
        ("?id=1#!a?utm_source=x", "?id=1#!a"),
        ("#/?utm_source=x", ""),
        ("a;jsessionid=1#!b", "a#!b"),
        ("#/a;jsessionid=1", "#/a;jsessionid=1"),
        ("A#/B?C", "a#/B?C"),
    ],
)
def test_identity_keeps_the_route_apart_from_the_path_and_the_query(spelling, identity):
    assert Identity(("utm_*", "jsessionid"), True).of(APP + spelling) == APP + identity


@given(st.text("/!?#&;=a", max_size=10))
def test_any_route_can_be_read_as_a_path_and_put_back(fragment):
    address = resolve_route(APP, f"?b#{fragment}")
    assert with_route(address, route_as_path(address)) == address
    assert Identity().of(once := Identity().of(address)) == once


def test_the_routes_above_a_route():
    assert routes_above(f"{APP}#!/a/b?c=/d") == [APP, f"{APP}#!/a", f"{APP}#!/a/"]
    assert routes_above(f"{APP}a/b") == []


def test_a_route_is_shown_decoded():
    assert readable(f"{APP}#/b%C3%BCro%20plan%23") == f"{APP}#/büro plan%23"
