"""The built-in search's vectors, against a plain comparison of every passage."""

import math
import threading

import pytest

from jobs.engine.search import meaning, vector_matrix
from jobs.engine.search.meaning import MeaningUnavailable, nearest
from jobs.models import DocumentText, Output, SearchEntry, VectorUse
from jobs.models.output import BUILT_IN
from jobs.policy.content.passages import split
from tests.outputs.conftest import sections
from tests.outputs.embedding_server import vector_of
from tests.outputs.places import save_output
from tests.site import error, fan, html, prose


def set_model(**fields):
    search = Output.objects.get(kind=BUILT_IN)
    return save_output(search, name=search.name, **fields)


def everything(ids):
    return ids


def assert_ranks_rightly(query, dimension):
    def cosine(text):
        one, other = vector_of(query, dimension), vector_of(text, dimension)
        return sum(map(float.__mul__, one, other)) / math.hypot(*one) / math.hypot(*other)

    wanted = {}
    for entry in SearchEntry.objects.all():
        content = DocumentText.objects.get(document=entry.document_id)
        passages = split(content.title, content.text, content.structure)
        best = max(passages, key=lambda passage: cosine(passage.text))
        wanted[entry.pk] = (best.start, pytest.approx(cosine(best.text), abs=1e-5))
    found = nearest(query, everything, 100)
    assert {pk: (start, similarity) for pk, start, similarity in found} == wanted
    assert (len(found), found) == (len(wanted), sorted(found, key=lambda near: -near.similarity))
    return found


@pytest.mark.slow
def test_the_ranking_follows_edits_removals_and_the_model(crawled, model, monkeypatch):
    monkeypatch.setattr(vector_matrix, "_BLOCK_ROWS", 4)
    monkeypatch.setattr(meaning, "_FIRST_CHUNK", 1)
    crawler, query = crawled({**fan(5), "/1": sections(9), "/2": sections(3, edited=1)}), prose(7)
    assert nearest(query, everything, 5) is None
    set_model(**model.settings("words-64"))
    crawler.settle()
    best, *others = assert_ranks_rightly(query, 64)
    assert crawler.text("/1")[best.start :].startswith("Part 7")
    hidden = {best.entry_id, others[0].entry_id}
    assert nearest(query, lambda ids: set(ids) - hidden, 2) == others[1:3]

    for changes in ({"/2": sections(4)}, {"/1": error(404)}, {"/2": html("short")}):
        crawler.crawl(changes)
        assert_ranks_rightly(query, 64)
    assert VectorUse.objects.count() == SearchEntry.objects.count()

    set_model(**model.settings("words-24"))
    crawler.settle()
    assert_ranks_rightly(query, 24)
    set_model()
    crawler.settle()
    assert (nearest(query, everything, 5), VectorUse.objects.count()) == (None, 0)


def test_a_search_reads_no_vector_while_nothing_changes(crawled, model, django_assert_num_queries):
    crawler = crawled(fan(2))
    set_model(**model.settings())
    crawler.settle()
    first = nearest("leaf", everything, 5)
    with django_assert_num_queries(2):
        assert nearest("leaf", everything, 5) == first


def test_words_do_not_wait_for_the_model_and_old_text_is_not_found_meanwhile(crawled, model):
    crawler = crawled(fan(2))
    set_model(**model.settings())
    crawler.settle()
    assert len(nearest("leaf", everything, 5)) == 3
    model.before = lambda call: (503, {})
    crawler.crawl({"/1": html("edited", "/new"), "/new": html("new")})
    assert crawler.index() == {"/", "/1", "/2", "/new"}
    found = SearchEntry.objects.filter(pk__in=[one[0] for one in nearest("leaf", everything, 5)])
    assert sorted(found.values_list("title", flat=True)) == ["home", "leaf 2"]
    model.before = lambda call: None
    crawler.settle()
    assert_ranks_rightly("leaf", 16)


def test_a_failing_model_is_not_waited_for_again(crawled, model, monkeypatch, limit):
    crawler, answers = crawled(fan(1)), threading.Event()
    set_model(**model.settings())
    crawler.settle()
    model.before = lambda call: (400, {})
    with pytest.raises(MeaningUnavailable, match="refuses this query"):
        nearest("odd", everything, 5)
    monkeypatch.setattr(meaning, "ANSWER_SECONDS", 0.2)
    model.before = lambda call: answers.wait(30) and (503, {})
    model.calls.clear()
    for query in ("one", "two"):
        with pytest.raises(MeaningUnavailable, match=r"no answer in 0\.2 s"):
            nearest(query, everything, 5)
    answers.set()
    assert b"two" not in b"".join(call.body for call in model.calls)

    monkeypatch.undo()
    model.before = lambda call: None
    set_model(**model.settings())
    assert len(nearest("two", everything, 5)) == 2
    limit(vectors_mb=0.0001)
    with pytest.raises(MeaningUnavailable, match="CRAWLADMIN_MAX_VECTORS_MB"):
        nearest("two", everything, 5)
