"""JSON Feed, versions 1 and 1.1."""

import json
import re

from jobs.extract.listings.entries import Entries
from jobs.policy.common.limits import Limits
from jobs.policy.content.listing import Listing, ListingKind
from jobs.policy.content.results import Failed

_VERSION = re.compile(r'"version"\s*:\s*"https?:[\\/]+(?:www\.)?jsonfeed\.org')


def read_json_feed(text: str, address: str, limits: Limits) -> Listing | Failed | None:
    if not _VERSION.search(text):
        return None
    try:
        feed = json.loads(text, strict=False)
    except (ValueError, RecursionError) as error:
        return Failed(f"The feed is cut short or is not valid JSON ({error}).", final=True)
    if "jsonfeed.org" not in _text(feed, "version"):
        return None
    if not isinstance(feed.get("items"), list):
        return Failed("The feed has no list of items.", final=True)
    entries = Entries(ListingKind.FEED, limits)
    for item in feed["items"]:
        link = _text(item, "url")
        if not link and _text(item, "id").startswith(("http://", "https://")):
            link = _text(item, "id")
        entries.add(address, link, _text(item, "date_modified"), _text(item, "date_published"))
    return entries.listing(_text(feed, "title"))


def _text(parent: object, key: str) -> str:
    value = parent.get(key) if isinstance(parent, dict) else None
    # JSON can spell a lone surrogate, which no address parser takes.
    return value.encode(errors="replace").decode().strip() if isinstance(value, str) else ""
