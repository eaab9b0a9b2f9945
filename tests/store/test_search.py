import pytest
from django.utils import timezone
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from jobs.engine.core.unit_of_work import working_on
from jobs.engine.fetch.save import save_results
from jobs.policy.content.results import Page, Read
from jobs.policy.search.query import QueryError, parse_query
from jobs.store import bulk, frontier, fulltext, ranking, search
from jobs.store.trimming import UNTRIMMED

TEXTS = {
    "leave": ("Annual leave", "You have 28 days."),
    "mention": (
        "Handbook",
        "Leave is annual. It mentions annual leave once, among many other words.",
    ),
    "apart": ("Budget", "The annual budget may leave something over."),
    "accents": ("Zürich", "Ein CAFÉ an der Straße nach Łódź, ﬁne."),
    "chinese": ("公司", "请在北京办公室提交报销申请。"),
    "japanese": ("案内", "東京オフィスのＶＰＮ設定とガイド"),
    "other scripts": ("Ελλάδα", "서울에서 회의 ประเทศไทย हिन्दी Ёлка"),
    "code": ("Tools", "Run pg_dump --verbose or e-mail it@a.test AND wait NEAR the door."),
}


def index(crawler_of, texts):
    crawler = crawler_of({}, starts=[f"/{n}" for n in range(len(texts))])
    crawler.start()
    due = frontier.due_documents(crawler.job_id).order_by("id").values_list("id", "address")
    with working_on(crawler.job_id, timezone.now()) as work:
        pages = [Page(title=title, text=text) for title, text in texts]
        save_results(
            work, {pk: Read(url, page) for (pk, url), page in zip(due, pages, strict=True)}
        )
    crawler.settle()
    return crawler


def found(query, source_id=None):
    hits = search.find(UNTRIMMED, parse_query(query), source_id, 0, 20).hits
    return [list(TEXTS)[int(hit.address.rpartition("/")[2])] for hit in hits]


@pytest.fixture
def library(crawler_of):
    return index(crawler_of, TEXTS.values())


@pytest.mark.parametrize(
    ("query", "names"),
    [
        ("annual leave", {"leave", "mention", "apart"}),
        ('"annual leave"', {"leave", "mention"}),
        ("“ANNUAL LEAVE", {"leave", "mention"}),
        ('annual -budget -"many other"', {"leave"}),
        ("budg*", {"apart"}),
        ("budg", set()),
        ("zurich cafe STRASSE lodz fine", {"accents"}),
        ("Zu\u0308rich", {"accents"}),
        ("办公室", {"chinese"}),
        ("京", {"chinese", "japanese"}),
        ("京北", set()),
        ("オフィス vpn ｶﾞｲﾄﾞ", {"japanese"}),
        ("ελλαδα 서울 ไทย हिन्दी елка", {"other scripts"}),
        ("pg_dump --verbose e-mail it@a.test", {"code"}),
        ("AND NEAR(door) title:tools", set()),
        ("AND NEAR(the) 'door'", {"code"}),
    ],
)
def test_queries(library, query, names):
    assert set(found(query)) == names


def test_a_match_in_the_title_ranks_first(library):
    assert found("annual leave")[0] == "leave"


def test_the_filter_by_source(library, crawler_of):
    other = index(crawler_of, [TEXTS["leave"]])
    assert (len(found("annual")), len(found("annual", other.source.pk))) == (4, 1)


@pytest.mark.parametrize("query", ["***", '""', "-leave", "word " * 100])
def test_a_query_that_cannot_run_gets_a_plain_message(query):
    with pytest.raises(QueryError):
        parse_query(query)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.text() | st.text("\"'*-:()&|!\\ aN京é\x00\u0301"))
def test_any_query_works_or_gets_a_message(library, text):
    try:
        query = parse_query(text)
    except QueryError:
        return
    results = search.find(UNTRIMMED, query, None, 0, 20)
    assert results.total == len(results.hits)


def test_the_end_of_a_long_document_is_found(crawler_of):
    index(crawler_of, [("Long", "的一是 word " * 10_000 + "x" * 5000 + " final phrase 报销申请")])
    assert found('"final phrase" 报销') == ["leave"]
    assert found('"phrase final"') == []


def test_a_document_of_more_words_than_a_tsvector_holds_is_indexed(crawler_of):
    index(crawler_of, [("Huge", " ".join(f"word{n}" for n in range(200_000)))])
    assert found("word20000") == ["leave"]


def test_a_word_that_is_too_long_is_found_by_its_start_wherever_it_stands(crawler_of):
    index(crawler_of, [("", "a " * n + "x" * 101 + " b") for n in (0, 24, 25)])
    assert len(found("x" * 100)) == 3


def test_of_too_many_matches_the_newest_and_those_in_a_title_are_ranked(crawler_of, monkeypatch):
    monkeypatch.setattr(ranking, "MOST_HITS", 2)
    monkeypatch.setattr(fulltext, "MOST_RANKED", 2)
    first, last = (
        [("End", f"tide and {word}"), ("End", f"tide or {word}"), ("Inner", f"tide {word}")]
        for word in ("more", "less")
    )
    index(crawler_of, [*first, ("Tide", "table"), ("Tide", "ebb"), *reversed(last)])
    hits = search.find(UNTRIMMED, parse_query("tide -ebb"), None, 0, 20).hits
    titles = ["".join(piece.text for piece in hit.title) for hit in hits]
    assert titles[0] == "Tide"
    assert titles[1:] == (["End", "End"] if bulk.is_sqlite() else ["Inner", "Inner"])
