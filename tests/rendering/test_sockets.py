"""A page's WebSockets go through the client, on the terms of its other requests."""

import time
from ipaddress import ip_network
from itertools import count

import pytest

from jobs.policy.rendering.record import Rendering
from tests.crawler import counts, set_login, set_quotas
from tests.rendering.apps import shell
from tests.rendering.sockets import saying, websocket
from tests.site import error, html, moved, prose, robots

pytestmark = pytest.mark.slow


def showing(address, more=""):
    """A page that shows what the socket says."""
    return shell(f"""
        const socket = new WebSocket("{address}");
        socket.onmessage = (event) => app.append(event.data);{more}""")


def linking(pages):
    return {"/": html("home", *(path for path in pages if not path.startswith("/ws"))), **pages}


def problems(crawler, path):
    return " ".join(Rendering.from_stored(crawler.document(path).rendering).problems)


def answering(heard):
    for message in heard:
        time.sleep(0.2)
        yield message.upper() if isinstance(message, str) else message[::-1]


def chattering(_):
    for number in count():
        yield str(number)
        time.sleep(0.01)


def test_content_that_comes_over_a_socket_is_indexed_and_kept_up_to_date(crawled, limit):
    limit(render_seconds=6)
    # It would give up long before the answers, if its timers ran.
    dialogue = shell("""
        const socket = new WebSocket(`ws://${location.host}/ws/answers`, ["old", "new"]);
        const timer = setTimeout(() => socket.close(), 50);
        socket.addEventListener("open", () => socket.send("grüße"));
        socket.onmessage = async ({data}) => {
          app.append((data.text ? await data.text() : data) + " ");
          if (!data.text) return socket.send(new Uint8Array([98, 97]));
          app.append(socket.protocol, " ", socket.readyState === WebSocket.OPEN);
        };""")
    stays = f'app.append("{prose(1)}");'
    pages = {
        "/dialogue": dialogue,
        "/news": showing("/ws/news"),
        "/chatter": showing("/ws/chatter", f"{stays} socket.onmessage = () => socket.send('?');"),
        "/silent": showing("/ws/silent", stays),
        "/ws/answers": websocket(answering),
        "/ws/news": saying("Old ", "news"),
        "/ws/chatter": websocket(chattering),
        "/ws/silent": saying(),
    }
    crawler = crawled(linking(pages))
    assert crawler.text("/dialogue") == "GRÜSSE ab new true"
    assert crawler.text("/news") == "Old news"
    assert {crawler.text("/chatter"), crawler.text("/silent")} == {prose(1)}
    (handshake,) = (one for one in crawler.site.requests if one.path == "/ws/news")
    assert handshake.headers["origin"] == crawler.site.origin

    crawler.crawl({"/chatter": error(404), "/ws/news": saying("Fresh news")})
    assert crawler.text("/news") == "Fresh news"
    assert "/ws/silent" not in crawler.site.asked()

    assert counts(crawler.crawl({"/dialogue": error(404), "/ws/news": error(503)}))["failed"] == 1
    assert crawler.text("/news") == "Fresh news"
    assert "503" in crawler.reason("/news")


def test_a_socket_is_refused_whatever_a_request_would_be(crawler_of, serve_site, limit):
    limit(body_mb=0.1)
    unnamed = serve_site({"*": saying("Private")})
    stays = f'app.append("{prose(1)}");'
    pages = {
        "/unnamed": showing(f"{unnamed.origin}/ws", stays.replace('")', ' One")')),
        "/moved": showing("/ws/moved"),
        "/forbidden": showing("/ws/forbidden"),
        "/rationed": showing("/ws/rationed"),
        "/large": showing("/ws/large"),
        "/many": showing("/ws/many", "socket.onmessage = null;"),
        "/again": shell(f"{stays} (function on() {{ new WebSocket('/ws/no').onclose = on }})()"),
        "/ws/moved": moved("/ws/target"),
        "/ws/large": saying("x" * 200_000),
        "/ws/many": saying(*["x" * 30_000] * 5),
        "/ws/no": error(404),
        "*": saying("Not for the crawl"),
    }
    crawler = crawler_of(linking({path: page for path, page in pages.items() if path != "*"}))
    set_quotas(f"{crawler.site.origin}/ws/rationed#0")
    crawler.crawl({"*": pages["*"], "/robots.txt": robots("User-agent: *\nDisallow: /ws/forb")})
    assert crawler.index() == {"/", "/unnamed", "/again"}
    assert not unnamed.requests
    assert "address guard" in problems(crawler, "/unnamed")
    assert not {"/ws/target", "/ws/forbidden", "/ws/rationed"} & set(crawler.site.asked())
    assert crawler.site.asked().count("/ws/no") == 10
    assert "302" in crawler.reason("/moved")
    assert "robots.txt" in crawler.reason("/forbidden")
    for path in ("/large", "/many"):
        assert "CRAWLADMIN_MAX_BODY_MB" in crawler.reason(path)


def test_a_socket_keeps_the_pace_and_gets_only_its_own_origin_s_login(
    crawler_of, serve_site, settings
):
    settings.ALLOWED_NETWORKS = [ip_network("127.0.0.1/32")]
    other = serve_site({"/ws": saying("Public ")})
    page = shell(f"""
        for (const address of ["{other.origin}/ws", "/ws/1", "/ws/2"])
          new WebSocket(address).onmessage = (event) => app.append(event.data);""")
    page.headers["Set-Cookie"] = "visit=1"
    crawler = crawler_of({"/": page, "*": saying("Own ")}, delay=0.2)
    set_login(crawler.source, method="basic", user="ada", secret="pw")
    crawler.crawl()
    assert sorted(crawler.text("/").split()) == ["Own", "Own", "Public"]
    assert crawler.site.closest() > 0.19
    assert {"Authorization", "Cookie"} <= crawler.site.requests[-1].headers.keys()
    assert not {"Authorization", "Cookie"} & other.requests[-1].headers.keys()
