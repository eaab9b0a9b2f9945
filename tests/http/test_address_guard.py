"""The guard in real crawls, between servers on loopback. Its rules are in policy/test_network."""

import pytest

from tests.site import html, moved


@pytest.mark.parametrize("name", ["127.0.0.1", "localhost"])
@pytest.mark.parametrize("by", ["link", "redirect"])
def test_a_private_host_that_nobody_named_is_never_connected_to(crawled, serve_site, name, by):
    other = serve_site({"/": html("private")})
    address = f"http://{name}:{other.server_port}/"
    pages = {"/": html("home", address if by == "link" else "/go"), "/go": moved(address)}
    crawler = crawled(pages, crawl_setting="custom", max_server_hops=1)
    assert (other.requests, crawler.index()) == ([], {"/"})
    assert "is a private address" in crawler.reason(address)
    assert crawler.job.queues.get(given_up=True).host.origin == address.rstrip("/")


def test_robots_txt_cannot_redirect_past_the_guard(crawled, serve_site):
    other = serve_site()
    crawler = crawled({"/": html("home"), "/robots.txt": moved(f"{other.origin}/robots.txt")})
    assert other.requests == []
    assert "is a private address" in crawler.first.all_problems[0]
