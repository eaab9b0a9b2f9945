"""What one person finds in the built-in search."""

from jobs.engine.people import readers
from jobs.engine.search.answers import Question, answer
from jobs.policy.access.identities import Reader
from jobs.store.trimming import UNTRIMMED
from jobs.store.visibility import Visibility

STRANGER = Reader()


def unix(account):
    return Reader(readers.unix_identities(account))


def searched(text, visible=UNTRIMMED, **more):
    return answer(visible, Question(text, **more))


def count_of(text):
    """How many hits hold every word, uncorrected."""
    return searched(text, needs_every_word=True).total


def found_by(reader, crawler):
    """The paths of all the crawler's documents that the reader finds."""
    hits = searched("", Visibility(reader), source_ids=[crawler.source.pk], most=1000).hits
    places = (place for hit in hits for place in (hit, *hit.elsewhere.first))
    return {place.address.removeprefix(crawler.site.origin) for place in places}
