"""The guard in real crawls, between servers on loopback. Its rules are in policy/test_network."""

import socket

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
    assert (other.requests, crawler.index()) == ([], {"/"})


def test_the_guard_is_named_when_it_refuses_each_of_a_name_s_addresses(
    crawled, serve_site, monkeypatch
):
    other, look_up = serve_site(), socket.getaddrinfo

    def both_families(host, port, *args, **options):
        if host != "two.test":
            return look_up(host, port, *args, **options)
        return [
            (socket.AF_INET6, socket.SOCK_STREAM, 6, "", ("::1", port, 0, 0)),
            (socket.AF_INET, socket.SOCK_STREAM, 6, "", ("127.0.0.1", port)),
        ]

    monkeypatch.setattr(socket, "getaddrinfo", both_families)
    address = f"http://two.test:{other.server_port}/"
    crawler = crawled({"/": html("home", address)}, crawl_setting="custom", max_server_hops=1)
    assert other.requests == []
    assert "Refused by the address guard: ::1 is a private address" in crawler.reason(address)
