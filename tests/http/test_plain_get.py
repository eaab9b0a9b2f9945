"""A plain GET is the request that aiohttp would have sent. The guard's tests run through it too."""

import pytest

from jobs.http.plain_get import PlainOrigin
from tests.site import html

LINKS = ["/a?", "/b?x=%20|^&y", "/caf%C3%A9;v=1", "/c?#part"]


def test_it_sends_what_aiohttp_sends(crawler_of, monkeypatch):
    def requests():
        home = html("home", *LINKS, Set_Cookie='pair="a b"; Path=/')
        crawler = crawler_of({"/": home, "*": lambda r: html(r.path)}, connections=1)
        crawler.crawl()
        sent = list(crawler.site.requests)
        crawler.crawl()
        sent += crawler.site.requests
        assert {request.headers.pop("Host") for request in sent} == {crawler.site.origin[7:]}
        return [(request.path, request.headers) for request in sent]

    used, get = [], PlainOrigin.get
    monkeypatch.setattr(PlainOrigin, "get", lambda *args: used.append(args) or get(*args))
    plain = requests()
    assert len(used) == len(plain) > 2 * len(LINKS)
    assert {"Cookie", "If-None-Match"} <= plain[-1][1].keys()
    monkeypatch.setattr(PlainOrigin, "head", lambda *_: None)
    assert requests() == plain


@pytest.mark.parametrize("etag", ["a\r\nX-Smuggled: 1", "a\nb", "a\rb"])
def test_a_stored_value_cannot_add_a_header(crawled, etag):
    crawler = crawled({"/": html("home")})
    type(page := crawler.document("/")).objects.filter(pk=page.pk).update(etag=etag)
    crawler.crawl()
    assert crawler.site.asked() == []
