"""What the engine may assume about a kind of content source."""

from typing import NamedTuple


class Traits(NamedTuple):
    """A connector declares these. The engine asks them, and never asks which kind a source is."""

    # Documents are found through the links in other documents. The source then has crawl settings,
    # hop limits, redirects, canonical addresses, sitemaps and feeds.
    follows_links: bool = False
    # A folder's listing names all that the folder holds, so what it omits has been deleted, and a
    # file whose stamp is unchanged needs no fetch.
    lists_completely: bool = False
    # Requests go to servers that must not be overloaded. Delays, host rules and quotas apply, and
    # the servers appear on the Hosts screen.
    is_paced: bool = False
    # The source has the Login tab, with its HTTP logins, certificates and proxy.
    has_login: bool = False
    # Each server may have a robots.txt, which the connector reads.
    has_robots_txt: bool = False
    # Listings and downloads say who may open each document, and by default only they may find it.
    has_permissions: bool = False
    # The server opens a path in any capitals, so a typed path finds its document in any.
    ignores_case: bool = False
    # The connector lists all documents under a start address in one go, and the engine makes the
    # folders' listings from that. It needs `lists_completely`.
    has_inventory: bool = False
