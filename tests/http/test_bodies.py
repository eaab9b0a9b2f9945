"""Content codings and headers, through real crawls."""

import gzip
import random
import tracemalloc
import zlib

import brotli
import pytest

from jobs.http.calls import Caller
from jobs.http.codings import Undecodable, decompress, zstd
from tests.crawler import counts
from tests.site import Answer, fan, html

pytestmark = pytest.mark.slow

WORDS = " ".join(f"{random.Random(n).random()}" for n in range(300))
PAGE = f"<title>Home</title><p>{WORDS} Lastword <a href=/1>one</a>".encode()
CODINGS = [
    ("gzip", gzip.compress),
    ("X-GZip", gzip.compress),
    ("deflate", zlib.compress),
    ("deflate", lambda data: zlib.compress(data, wbits=-15)),
    ("br", lambda data: brotli.compress(data, quality=1)),
    ("zstd", zstd.compress),
    ("gzip, gzip", lambda data: gzip.compress(gzip.compress(data))),
    ("deflate,identity, br", lambda data: brotli.compress(zlib.compress(data), quality=1)),
]
EACH_CODING = pytest.mark.parametrize(("coding", "pack"), CODINGS, ids=[c for c, _ in CODINGS])


def packed(body, coding, framing="length"):
    headers = {"Content-Encoding": coding}
    if framing == "chunks":
        headers["Transfer-Encoding"] = "chunked"
        body = b"%x\r\n%s\r\n0\r\n\r\n" % (len(body), body)
    return Answer(body if framing == "length" else lambda: [body], headers=headers)


@EACH_CODING
def test_a_body_that_ends_early_is_a_failure_however_it_is_framed(crawler_of, coding, pack):
    wholes = {name: pack(PAGE + name.encode()) for name in ("length", "chunks", "close")}
    pages = {f"/{framing}": packed(whole, coding, framing) for framing, whole in wholes.items()}
    crawler = crawler_of({**pages, "/1": html("child")}, starts=list(pages))
    assert counts(crawler.crawl()) == {"added": 4}

    halves = {framing: whole[: len(whole) // 2] for framing, whole in wholes.items()}
    crawl = crawler.crawl({f"/{name}": packed(half, coding, name) for name, half in halves.items()})

    assert counts(crawl) == {"failed": 3, "unchanged": 1}
    for path in pages:
        assert "Lastword" in crawler.text(path)
        assert "ends early" in crawler.reason(path)


@EACH_CODING
def test_no_part_of_a_stream_passes_for_the_whole(coding, pack):
    whole = pack(PAGE[:400])
    assert decompress(whole, coding, 400) == (PAGE[:400], False)
    for length in range(len(whole)):
        with pytest.raises(Undecodable):
            decompress(whole[:length], coding, 400)


@EACH_CODING
def test_a_bomb_is_not_unpacked_past_the_limit(coding, pack):
    bomb = pack(bytes(20_000_000))
    tracemalloc.start()
    try:
        body, is_cut = decompress(bomb, coding, 100_000)
        assert tracemalloc.get_traced_memory()[1] < 2_000_000
    finally:
        tracemalloc.stop()
    assert (body, is_cut) == (bytes(100_000), True)


@pytest.mark.parametrize(("coding", "pack"), [CODINGS[0], CODINGS[5]])
def test_streams_in_a_row_are_one_body_and_padding_is_none_of_it(coding, pack):
    first, second = pack(PAGE * 9), pack(b"the rest")
    assert decompress(first + second + b"\0\r\n", coding, 10**6)[0] == PAGE * 9 + b"the rest"
    for length in range(1, len(second)):
        with pytest.raises(Undecodable, match="ends early"):
            decompress(first + second[:length], coding, 10**6)


@pytest.mark.parametrize(
    ("body", "coding", "cause"),
    [
        (PAGE, "compress", "compress"),
        (gzip.compress(PAGE), "gzip, gzip", "could not be decoded"),
        (PAGE, "br", "could not be decoded"),
        (PAGE, "zstd", "could not be decoded"),
        (gzip.compress(PAGE)[:-8] + bytes(8), "gzip", "could not be decoded"),
        (gzip.compress(PAGE), "gzip," * 6, "6 codings"),
        (gzip.compress(b"") * 30_000, "gzip", "streams"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_decoded_says_why(body, coding, cause):
    with pytest.raises(Undecodable, match=cause):
        decompress(body, coding, 10**6)


def test_a_charset_that_a_server_names_as_a_coding_does_no_harm():
    assert decompress(PAGE, "UTF-8", 10**6)[0] == PAGE


def test_codings_on_lines_of_their_own_and_of_the_transfer(crawled):
    body = gzip.compress(brotli.compress(zlib.compress(PAGE)))
    answer = packed(body, "deflate", "chunks")
    answer.headers |= {"content-encoding": "br", "Transfer-Encoding": "gzip, chunked"}
    assert "Lastword" in crawled({"/": answer}).text("/")


@pytest.mark.parametrize("length", [0, 40])
def test_half_a_robots_txt_allows_nothing_more(crawled, length):
    rules = gzip.compress(f"User-agent: *\n# {WORDS}\nDisallow: /2".encode())
    crawler = crawled({**fan(2), "/robots.txt": packed(rules, "gzip")})
    crawler.crawl({"/robots.txt": packed(rules[:length], "gzip", "close")}, full=True)
    assert "/2" not in crawler.site.asked()
    assert crawler.index() == {"/", "/1"}


@pytest.mark.parametrize(
    ("filler", "times"),
    [(WORDS, 200), (random.Random(0).randbytes(10**6).hex(), 1)],
    ids=["small", "large"],
)
def test_a_long_compressed_robots_txt_is_cut_and_obeyed(crawled, filler, times):
    rules = gzip.compress(f"User-agent: *\nDisallow: /2\n# {filler * times}".encode(), 1)
    assert crawled({**fan(2), "/robots.txt": packed(rules, "gzip")}).index() == {"/", "/1"}


def test_an_empty_robots_txt_may_name_a_coding(crawled):
    assert crawled({**fan(1), "/robots.txt": packed(b"", "gzip")}).index() == {"/", "/1"}


@pytest.mark.parametrize("header", ["Content-Encoding", "X-Only-A-File"])
def test_half_a_compressed_sitemap_removes_nothing(crawler_of, header):
    crawler = crawler_of(fan(40), start="/map.xml.gz")
    entries = "".join(f"<url><loc>{crawler.address(f'/{n}')}</loc></url>" for n in range(1, 4))
    whole = gzip.compress(f"<urlset>{entries}</urlset>".encode())
    headers = {"Content-Type": "application/gzip", header: "gzip"}
    assert crawler.crawl({"/map.xml.gz": Answer(whole, headers=headers)}).added == 3
    for length in (len(whole) // 2, len(whole) - 1):
        assert crawler.crawl({"/map.xml.gz": Answer(whole[:length], headers=headers)}).failed == 1
        assert crawler.index() == {"/1", "/2", "/3"}


def test_hundreds_of_headers_are_read(crawled):
    crawler = crawled({"/": html("home", **{f"X_{n}": "x" for n in range(1000)})})
    assert crawler.index() == {"/"}


def test_the_answers_of_outputs_are_read_alike(serve_site):
    whole = packed(gzip.compress(b'{"ok": 1}'), "x-gzip")
    whole.headers |= {f"X-{n}": "x" for n in range(200)}
    site = serve_site({"/whole": whole, "/half": packed(whole.body[:-9], "gzip")})
    caller = Caller("")
    try:
        assert caller.call("GET", f"{site.origin}/whole", None, {}, 10).json == {"ok": 1}
        assert "ends early" in caller.call("GET", f"{site.origin}/half", None, {}, 10).reason
    finally:
        caller.close()
