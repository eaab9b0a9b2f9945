import gzip
import json
from datetime import UTC, datetime, timedelta

import pytest

from jobs.extract.listings import read_listing
from jobs.policy.common.limits import Limits
from jobs.policy.content.listing import Entry, Listing, ListingKind
from jobs.policy.content.results import Failed

SITE = "https://a.example"
NS = "http://www.sitemaps.org/schemas/sitemap/0.9"
ATOM = "http://www.w3.org/2005/Atom"
MARCH, APRIL = datetime(2024, 3, 19, tzinfo=UTC), datetime(2024, 4, 1, tzinfo=UTC)


def read(body, content_type="text/html", **limits):
    body = body.encode() if isinstance(body, str) else body
    return read_listing(body, f"{SITE}/dir/list", content_type, Limits(**limits))


def sitemap(*locs, more=""):
    urls = "".join(f"<url><loc>{loc}</loc>{more}</url>" for loc in locs)
    return f'<urlset xmlns="{NS}">{urls}</urlset>'


def rss(*items, more=""):
    inner = "".join(f"<item>{item}</item>" for item in items)
    return f'<rss version="2.0"><channel>{more}{inner}</channel></rss>'


def json_feed(*items):
    return json.dumps({"items": items, "version": "https://jsonfeed.org/version/1.1"})


def paths(listing):
    return [entry.address.removeprefix(SITE) for entry in listing.entries]


@pytest.mark.parametrize(
    "body",
    [
        "",
        "<!DOCTYPE html><html><rss></rss></html>",
        '<?xml version="1.0"?><!-- <urlset> --><html/>',
        "<feed-list></feed-list>",
        "<feed><product/></feed>",
        '<rdf:RDF xmlns:rdf="urn:rdf"/>',
        '{"items": []}',
        f'{{"example": {json_feed()}}}',
        f"{SITE}/a\nis a fine page",
        b"%PDF-1.7\xff\x00",
        gzip.compress(b"an archive" * 10_000, mtime=0),
    ],
)
def test_other_content_is_no_listing(body):
    assert read(body, "application/rss+xml", body_mb=0.01) is None


@pytest.mark.parametrize(
    "body",
    [
        sitemap(f"{SITE}/é", "/b?x=1&amp;copy=2", "/é#again"),
        '\ufeff\n\n<?xml version="1.0"?><!-- c -->' + sitemap("\n /&#233; ", "/b?x=1&copy=2"),
        sitemap("/&eacute;", "<![CDATA[/b?x=1&copy=2]]>"),
        sitemap("/é", "/b?x=1&copy=2", more="<image:image><image:loc>/i</image:loc></image:image>"),
        '<s:urlset xmlns:s="urn:any" xmlns:v="urn:v"><s:url><v:loc>/v</v:loc><s:loc>/é</s:loc>'
        "</s:url><s:url><s:loc>/b?x=1&copy=2</s:loc></s:url></s:urlset>",
        sitemap("/é", "/b?x=1&copy=2").encode("utf-16"),
        ('<?xml version="1.0"?>' + sitemap("/é", "/b?x=1&copy=2")).encode("utf-16-be"),
        ('<?xml version="1.0" encoding="UTF-16"?>' + sitemap("/é", "/b?x=1&copy=2")),
        ('<?xml version="1.0" encoding="latin1"?>' + sitemap("/é", "/b?x=1&copy=2")).encode("l1"),
        gzip.compress(sitemap("/é", "/b?x=1&copy=2").encode(), mtime=0),
        f"\ufeff\r\n{SITE}/é\r\n\r\n {SITE}/b?x=1&copy=2 ",
    ],
)
def test_a_sitemap_however_written(body):
    entries = [Entry(f"{SITE}/%C3%A9"), Entry(f"{SITE}/b?x=1&copy=2")]
    assert read(body) == Listing(ListingKind.SITEMAP, entries)


def test_a_sitemap_index():
    body = "<sitemapindex><sitemap><loc>s</loc><lastmod>2024-04-01</lastmod></sitemap>"
    body += "</sitemapindex>"
    assert read(body) == Listing(ListingKind.SITEMAP_INDEX, [Entry(f"{SITE}/dir/s", APRIL)])


@pytest.mark.parametrize(
    "body",
    [
        '<!DOCTYPE rss PUBLIC "-//Netscape//DTD RSS 0.91//EN" "rss-0.91.dtd">'
        + rss(
            "<link>/a?x&y</link><pubDate>Tue, 19 Mar 2024 00:00:00 GMT</pubDate>"
            f'<updated xmlns="{ATOM}">2024-04-01</updated><description>\x0b&#0;</description>',
            more="<image><title>Logo</title><url>/i</url></image><title>Q&A&nbsp;é</title>",
        ),
        '<rdf:RDF xmlns:rdf="urn:rdf" xmlns="http://purl.org/rss/1.0/" '
        'xmlns:t="http://purl.org/dc/terms/"><channel><title>Q&amp;A é</title></channel><item>'
        "<link>/a?x&amp;y</link><dc:date>2024-03-19</dc:date><t:modified>2024-04-01</t:modified>"
        "</item></rdf:RDF>",
        f'<feed xmlns="{ATOM}" xml:base="/"><title type="xhtml"><div>Q&amp;A <b>é</b></div></title>'
        '<entry><source><link href="/s"/></source><link rel="edit" href="/e"/>'
        '<link type="application/pdf" href="/p"/><link href="a?x&amp;y"/>'
        "<published>2024-03-19</published><updated>2024-04-01</updated></entry></feed>",
        '{"version": "https:\\/\\/jsonfeed.org\\/version\\/1", "title": "Q&A é", "items": '
        '[{"url": "/a?x&y", "date_published": "2024-03-19", "date_modified": "2024-04-01"}]}',
    ],
)
def test_a_feed_however_written(body):
    entries = [Entry(f"{SITE}/a?x&y", APRIL, MARCH)]
    assert read(body) == Listing(ListingKind.FEED, entries, title="Q&A é")


def test_a_guid_stands_in_for_a_link_only_if_it_is_a_permalink():
    listing = read(
        rss(
            f"<guid>{SITE}/no</guid><link>/a</link>",
            f"<link/><guid>{SITE}/b</guid>",
            f'<guid isPermaLink="false">{SITE}/c</guid>',
            "<guid>17</guid>",
        )
    )
    assert paths(listing) == ["/a", "/b"]
    assert listing.note == "Entries left out for having no web address: 2."


@pytest.mark.parametrize("name", ["pubDate", "updated"])
def test_an_items_only_date_serves_as_both(name):
    listing = read(rss(f"<link>/a</link><{name}>2024-03-19</{name}>"))
    assert listing.entries == [Entry(f"{SITE}/a", MARCH, MARCH)]


def test_an_address_listed_twice_has_its_later_date():
    items = ({"url": "/a", "date_modified": day} for day in ("2024-03-19", "2024-04-01"))
    assert read(json_feed(*items)).entries == [Entry(f"{SITE}/a", APRIL, APRIL)]


@pytest.mark.parametrize(
    ("ttl", "expected"), [(" 90 ", timedelta(minutes=90)), ("0", None), ("9" * 30, None)]
)
def test_ttl(ttl, expected):
    assert read(rss(more=f"<ttl>{ttl}</ttl>")).ttl == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        *((text, MARCH) for text in (
            "2024-03-19", "2024-03-19T02:00+02:00", "2024-03-19 00:00:00 UTC", "2024/3/19",
            "19.03.2024", "3/19/2024", "March 19, 2024", "Mon, 18 Mar 2024 19:00:00 EST",
            "19 Mar 24 01:00 +0100", "19 Mar 2024 02:00 GMT+2", "18 Mar 2024 11:00 PM -0100",
        )),
        *((text, APRIL) for text in ("2024/4/1", "1 Apr 2024", "Mon, 01 Apr 2024 00:00:00 UT")),
        *((text, None) for text in (
            "01/02/2024", "19/03/24", "2024-13-01", "2024-02-30", "soon", "March 19", "17108064",
            "19 Mar 2024 10:00 IST", "0000-00-00", "0001-01-01T00:00+14:00", "99999-01-01",
            "9999-12-31T23:59-12:00", "Mon, 01 Jan 0001 00:00:00 +0000", "19 Mar 2024 1:00 +9999",
        )),
    ],
)  # fmt: skip
def test_dates(text, expected):
    listing = read(sitemap("/a", more=f"<lastmod> {text} </lastmod>"))
    assert listing.entries == [Entry(f"{SITE}/a", expected)]
    assert listing.note.endswith("ambiguous: 1.") == (expected is None)


@pytest.mark.parametrize("body", [sitemap(), "<urlset/>", rss(), json_feed()])
def test_an_empty_listing_is_no_failure(body):
    assert read(body).entries == []


@pytest.mark.parametrize(
    ("body", "known_from"),
    [
        (sitemap("/a", "<![CDATA[/b]]>").encode(), 7),
        (rss("<link>/a</link>", "<link>/b</link>").encode(), 4),
        (gzip.compress(sitemap("/a", "/b").encode(), mtime=0), 2),
        (b'{"version":"https://jsonfeed.org/version/1","items":[{"url":"/a"}]}', 32),
    ],
)
def test_a_listing_cut_anywhere_fails(body, known_from):
    for length in range(known_from, len(body)):
        result = read(body[:length], sitemap_entries=1)
        assert isinstance(result, Failed), length
        assert result.final


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("\n\n<urlset><url></urlset>", "line 3"),
        (sitemap("/a") + sitemap("/b"), "not valid XML"),
        (sitemap("/a", more="<url><loc>/b</loc></url>"), "inside another"),
        ("<urlset><loc>/a</loc></urlset>", "outside"),
        (sitemap("", "mailto:a@a.example"), "no web address: 2"),
        (json_feed(None, {"url": 3}), "no web address: 2"),
        ('{"version": "https://jsonfeed.org/version/1"}', "no list of items"),
        ('<!DOCTYPE urlset [<!ENTITY a "x"><!ENTITY b "&a;&a;">]>' + sitemap("/&b;"), "&b;"),
        (gzip.compress(sitemap(" " * 50_000).encode(), mtime=0), "CRAWLADMIN_MAX_BODY_MB"),
    ],
)
def test_a_failure_names_its_cause(body, cause):
    result = read(body, body_mb=0.01)
    assert cause in result.reason
    assert result.final


def test_no_file_is_read_for_an_entity(tmp_path):
    (tmp_path / "own.dtd").write_text('<!ENTITY word "secret">')
    doctype = f'<!DOCTYPE urlset [<!ENTITY % own SYSTEM "{tmp_path}/own.dtd"> %own;]>'
    assert paths(read(doctype + sitemap("/&word;"))) == ["/&word;"]


@pytest.mark.parametrize(("most", "complete"), [(2, False), (3, True)])
def test_entries_past_the_limit_are_left_out(most, complete):
    listing = read(sitemap("/a", "/a", "/b", "/c", "/a"), sitemap_entries=most)
    assert (paths(listing), listing.complete) == (["/a", "/b", "/c"][:most], complete)
    assert ("CRAWLADMIN_MAX_SITEMAP_ENTRIES" in listing.note) != complete


def test_a_long_address_is_left_out():
    listing = read(sitemap("/a", "/" + "b" * 50), address_length=40)
    assert paths(listing) == ["/a"]
    assert "CRAWLADMIN_MAX_ADDRESS_LENGTH" in listing.note


def test_an_atom_entry_s_address_is_its_alternate_link_else_an_id_that_is_one():
    entries = [
        f'<id>{SITE}/no</id><link href="/link"/>',
        f'<id>{SITE}/id</id><link rel="edit" href="/no"/><source><id>{SITE}/no</id></source>',
        "<id>tag:a.example,2024:1</id>",
        "<id>17</id>",
    ]
    body = "".join(f"<entry>{entry}</entry>" for entry in entries)
    assert paths(read(f'<feed xmlns="{ATOM}">{body}</feed>')) == ["/link", "/id"]
