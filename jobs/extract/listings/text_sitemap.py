"""A sitemap in plain text: one absolute address a line, and nothing else."""

import re

from jobs.extract.listings.entries import Entries
from jobs.policy.common.limits import Limits
from jobs.policy.content.listing import Listing, ListingKind
from jobs.policy.content.results import Failed

_LINE = re.compile(r"[^\r\n\ufeff]+")
_ADDRESS = re.compile(r"https?://[^\s<>]+", re.IGNORECASE)


def read_text_sitemap(text: str, address: str, limits: Limits) -> Listing | Failed | None:
    entries = Entries(ListingKind.SITEMAP, limits)
    for match in _LINE.finditer(text):
        if line := match[0].strip():
            if not _ADDRESS.fullmatch(line):
                return None
            entries.add(address, line)
    return entries.listing()
