"""Ranking by words and meaning together."""

import pytest

from jobs.engine.search.answers import Order
from jobs.models import SearchEntry
from jobs.policy.access.rules import REFUSED
from jobs.store.visibility import Visibility
from tests.engine.search.library import found, index, names
from tests.outputs.embedding_server import EmbeddingServer
from tests.outputs.test_meaning import set_model
from tests.readers import STRANGER, searched

PAGES = {
    "ship": ("Cargo", "The freight leave time"),
    "other": ("Port", "Ships leave for good at a time"),
    "leave": ("Rules", "Annual leave is a good time for you to rest, so do plan it"),
    "holiday": ("Days", "Your holiday"),
    "secret": ("Board", "Their holiday"),
    "lunch": ("Menu", "Soup"),
}


@pytest.fixture
def model(crawler_of):
    """It knows one subject."""

    def alter(data):
        for one, text in zip(data, server.texts[-len(data) :], strict=True):
            is_about_it = any(word in text.lower() for word in ("annual", "holiday", "vacation"))
            one["embedding"] = [1.0, 0.0] if is_about_it else [0.0, 1.0]
        return data

    with EmbeddingServer() as server:
        server.alter = alter
        set_model(**server.settings("subject-2"))
        index(crawler_of, PAGES)
        SearchEntry.objects.filter(title="Board").update(rule_id=REFUSED)
        yield server


def test_meaning_finds_what_words_cannot_within_the_query_s_limits(model):
    answer = searched("vacation", Visibility(STRANGER), facets=())
    assert (set(names(answer)), answer.complete, answer.total) == ({"leave", "holiday"}, 0, 2)
    assert [hit.missing for hit in answer.hits] == [["vacation"]] * 2
    assert answer.facets["source"][0].hits == 2
    assert set(found("vacation", order=Order.NEWEST)) == {"leave", "holiday", "secret"}
    assert found("vacation -holiday") == found('vacation "annual leave"') == ["leave"]
    assert found("vacation", needs_every_word=True) == found('"vacation"') == []


def test_meaning_reorders_hits_and_words_answer_while_the_model_is_down(model):
    assert found("leave time vacation")[0] == "leave"
    model.alter = lambda data: []
    answer = searched("vacation leave time")
    assert (names(answer)[0], len(answer.hits), bool(answer.note)) == ("ship", 3, True)
