"""A trimmed search gives what an untrimmed one would, less what the reader may not see."""

import random

import pytest

from jobs.models import SearchEntry
from jobs.policy.access.identities import Reader
from jobs.policy.access.rules import REFUSED, UNREAD, AccessEntry, AccessList, rule_of
from jobs.store import access_rules
from jobs.store.search import ranking
from jobs.store.trimming import UNTRIMMED
from jobs.store.visibility import Visibility
from tests.engine.search.library import index
from tests.readers import searched

RULES = {f"gid:{n}": rule_of([AccessList((AccessEntry(f"gid:{n}"),))]) for n in range(8)}
QUERIES = ["", "tide", "ebb", "neap", "tide -ebb"]


@pytest.fixture
def rule_ids(crawler_of):
    """By document id."""
    rng = random.Random(1)
    words = ["tide", "tide", "ebb", "sand", "sand", "sand"]
    texts = [" ".join(rng.choices(words, k=4)) + " neap" * (n % 15 == 0) for n in range(60)]
    index(crawler_of, [("Page", text) for text in texts]).edit(audience="permissions")
    access_rules.save(RULES.values())
    for entry in SearchEntry.objects.all():
        entry.rule_id = rng.choice([UNREAD, REFUSED, *(rule.id for rule in RULES.values())])
        entry.save()
    return dict(SearchEntry.objects.values_list("document_id", "rule_id"))


def ids(visible, query, offset=0, most=100):
    results = searched(query, visible, offset=offset, most=most)
    return [hit.document_id for hit in results.hits], results.total


@pytest.mark.parametrize(("most_hits", "few_entries"), [(100, 100), (6, 100), (6, 8), (30, 31)])
def test_hits_are_trimmed_before_they_are_counted_and_paged(
    rule_ids, monkeypatch, most_hits, few_entries
):
    whole = [ids(UNTRIMMED, query)[0] for query in QUERIES]
    monkeypatch.setattr(ranking, "MOST_HITS", most_hits)
    monkeypatch.setattr(ranking, "FEW_ENTRIES", few_entries)
    for held in (list(RULES)[:count] for count in (0, 1, 2, 5, 8)):
        visible, passed = Visibility(Reader(frozenset(held))), {RULES[one].id for one in held}
        for query, ranked in zip(QUERIES, whole, strict=True):
            expected = [pk for pk in ranked if rule_ids[pk] in passed]
            found, total = ids(visible, query, most=most_hits)
            assert (len(found), total) == tuple(min(len(expected), most_hits + n) for n in (0, 1))
            assert set(found) <= set(expected)
            if len(expected) <= most_hits:
                assert found == expected[:most_hits]
            assert ids(visible, query, 2, 3)[0] == found[2:5]
