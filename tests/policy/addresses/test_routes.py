import pytest

from jobs.policy.addresses.urls import (
    common_folder,
    folder_of,
    parent_of,
    path_of,
    query_of,
    resolve,
    resolve_route,
    route_of,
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
