"""Sitemaps and feeds, recognised by their content whatever type they are served as."""

import gzip
import re
import zlib
from io import BytesIO

from jobs.policy.common.decoding import decode
from jobs.policy.common.limits import Limits, variable
from jobs.policy.content.listing import Listing, ListingKind
from jobs.policy.content.results import Failed

_HEAD_BYTES = 16_384
_ROOT = re.compile(
    r"(?P<prolog>(?:[\s\ufeff]++|<\?.*?\?>|<!--.*?-->|<!DOCTYPE[^\[>]*+(?:\[.*?\]\s*)?>)*+)"
    r"<(?:[\w.-]++:)?(?P<name>urlset|sitemapindex|rss|feed|rdf)(?![\w.:-])",
    re.DOTALL | re.IGNORECASE,
)
_SITEMAPS = {"urlset": ListingKind.SITEMAP, "sitemapindex": ListingKind.SITEMAP_INDEX}
# Other formats use these two roots as well.
_FEED_SIGNS = {
    "rdf": re.compile(r"purl\.org/rss/1\.0/?[\"']|netscape\.com/rdf/simple"),
    "feed": re.compile(r"w3\.org/2005/Atom|purl\.org/atom|<entry[\s>]"),
}
_OTHER_START = re.compile(r"[\s\ufeff]*+(?:\{|https?://)", re.IGNORECASE)


def read_listing(
    body: bytes, address: str, content_type: str, limits: Limits
) -> Listing | Failed | None:
    """None if the body is neither a sitemap nor a feed."""
    if body.startswith(b"\x1f\x8b"):
        unpacked = _unpacked(body, limits)
        if not isinstance(unpacked, bytes):
            return unpacked
        body, content_type = unpacked, ""
    elif not _may_be_listing(body, content_type):
        return None

    # Imported here, so that a crawl of plain pages never loads their libraries.
    from jobs.extract.listings.json_feed import read_json_feed
    from jobs.extract.listings.text_sitemap import read_text_sitemap
    from jobs.extract.listings.xml_listing import read_xml

    text = decode(body, content_type).text
    if root := _ROOT.match(text):
        kind = _SITEMAPS.get(root["name"].lower(), ListingKind.FEED)
        return read_xml(text, root.end("prolog"), kind, address, limits)
    return read_json_feed(text, address, limits) or read_text_sitemap(text, address, limits)


def _may_be_listing(body: bytes, content_type: str = "") -> bool:
    head = decode(body[:_HEAD_BYTES], content_type).text
    if root := _ROOT.match(head):
        sign = _FEED_SIGNS.get(root["name"].lower())
        return not sign or bool(sign.search(head))
    return bool(_OTHER_START.match(head))


def _unpacked(body: bytes, limits: Limits) -> bytes | Failed | None:
    """None for an archive of anything else, however large."""
    unpacked = BytesIO()
    try:
        with gzip.open(BytesIO(body)) as file:
            while unpacked.tell() <= limits.body_bytes and (part := file.read(_HEAD_BYTES)):
                if not unpacked.tell() and not _may_be_listing(part):
                    return None
                unpacked.write(part)
    except (OSError, EOFError, zlib.error) as error:
        return Failed(f"Its gzip data is cut short or damaged ({error}).", final=True)
    if unpacked.tell() > limits.body_bytes:
        return Failed(
            f"Unpacked, it is larger than {limits.body_mb:g} MB ({variable('body_mb')}).",
            final=True,
        )
    return unpacked.getvalue()
