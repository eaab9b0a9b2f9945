import pytest
from hypothesis import given
from hypothesis import strategies as st

from jobs.policy.addresses.identity import Identity
from jobs.policy.addresses.urls import (
    AddressError,
    folder_of,
    resolve,
    resolve_all,
    resolve_route,
    server_of,
    typed_address,
)


@pytest.mark.parametrize(
    ("typed", "address"),
    [
        ("example.com", "https://example.com/"),
        ("  HTTP://EXAMPLE.COM/Docs  ", "http://example.com/Docs"),
        ("\ufeffWWW.Example.com/a b#top\u00a0", "https://www.example.com/a%20b"),
        ("a.test/Annual report, 2026.html", "https://a.test/Annual%20report,%202026.html"),
        ("intranet", "http://intranet/"),
        ("localhost:8080/wiki", "http://localhost:8080/wiki"),
        ("wiki.example.com:8443", "https://wiki.example.com:8443/"),
        ("10.1.2.3", "http://10.1.2.3/"),
        ("[::1]:81", "http://[::1]:81/"),
        ("bücher.example", "https://xn--bcher-kva.example/"),
        ("https://example.com:443/?q=%2F", "https://example.com/?q=%2F"),
        ("example.com/go?to=http://x.test/", "https://example.com/go?to=http://x.test/"),
    ],
)
def test_typed_addresses_are_understood(typed, address):
    assert typed_address(typed) == address


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("htp://example.com", "must start with http"),
        ("ftp://example.com", "must start with http"),
        ("javascript:alert(1)", "must start with http"),
        ("http:/example.com", "mistyped"),
        ("https//example.com", "mistyped"),
        ("http:example.com", "mistyped"),
        ("http://https://example.com", "more than one"),
        ("http://a.test/ http://b.test/", "more than one"),
        ("127.0.0.1:81/a, 127.0.0.1:81/b", "more than one"),
        ("a.test/x;b.test/y", "more than one"),
        ("http://exa mple.com", "host name"),
        ("example..com", "host name"),
        ("www,example.com", "host name"),
        ("example.com:99999", "port"),
        ("https://", "host name"),
        ("/docs/", "host name"),
        ("http://me:secret@example.com", "user name or password"),
    ],
)
def test_mistyped_addresses_are_refused_with_the_cause(typed, cause):
    with pytest.raises(AddressError, match=cause) as error:
        typed_address(typed)
    assert "secret" not in str(error.value)


@given(st.text() | st.text("htps:/.@[]a1 #?%\\"))
def test_any_text_is_an_address_or_is_refused(text):
    try:
        address = typed_address(text)
    except AddressError:
        return
    assert resolve_route(address, address) == address


@given(st.text("/.a~-_%?#\\ ", max_size=8))
def test_the_shortcut_for_plain_paths_agrees_with_the_parser(reference):
    base = "http://a.test/b/c?d"
    assert resolve_all(base, [reference]) == [resolve(base, reference)]


@pytest.mark.parametrize(
    ("reference", "address"),
    [
        ("../x?y=%2f#z", "http://a.test/x?y=%2f"),
        ("//me:secret@b.test/@c", "http://b.test/@c"),
        ("mailto:me@a.test", None),
        ("http://[", None),
        (f"http://{'a' * 3000}.test/", None),
    ],
)
def test_links_resolve_to_web_addresses_without_credentials(reference, address):
    assert resolve("http://a.test/b/c", reference) == address


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ("/%7Ea%2fb", "/~a%2Fb", True),
        ("/a%2Fb", "/a/b", False),
        ("/a?utm_source=x&id=1", "/a?id=1", True),
        ("/a;JSESSIONID=1?UTM_medium=x", "/a", True),
        ("/a?x=1&y=2", "/a?y=2&x=1", False),
        ("/A", "/a", False),
    ],
)
def test_identity_ignores_only_spelling(one, other, same):
    identity = Identity(("utm_*", "jsessionid"))
    assert (identity.key(f"http://a.test{one}") == identity.key(f"http://a.test{other}")) is same


def test_ignoring_case_leaves_the_query_alone():
    assert Identity(ignore_path_case=True).of("http://a.test/A?Q=B") == "http://a.test/a?Q=B"


def test_scheme_and_www_make_no_other_server_but_a_port_does():
    assert server_of("https://www.a.test/x") == server_of("http://a.test/") != "a.test:81"
    assert server_of("http://a.test:81/") == "a.test:81"


@pytest.mark.parametrize(
    ("path", "folder"),
    [("/", "/"), ("/docs", "/docs/"), ("/docs/", "/docs/"), ("/docs/a.html?x=/y", "/docs/")],
)
def test_folder_of_an_address(path, folder):
    assert folder_of(f"http://a.test{path}") == folder
