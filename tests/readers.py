"""What one person finds in the built-in search."""

from jobs.engine.people import readers
from jobs.policy.access.identities import Reader
from jobs.policy.search.query import Query
from jobs.store import search
from jobs.store.visibility import Visibility

STRANGER = Reader()


def unix(account):
    return Reader(readers.unix_identities(account))


def found_by(reader, crawler):
    """The paths of all the crawler's documents that the reader finds."""
    hits = search.find(Visibility(reader), Query(()), crawler.source.pk, 0, 1000).hits
    places = (place for hit in hits for place in (hit, *hit.elsewhere.first))
    return {place.address.removeprefix(crawler.site.origin) for place in places}
