"""What a query finds."""

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from jobs.engine.search.suggestions import suggest
from jobs.policy.search.query import QueryError, parse_query
from jobs.store import bulk
from jobs.store.search import vocabulary
from jobs.store.trimming import UNTRIMMED
from tests.engine.search.library import found, index, names
from tests.readers import searched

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
    "scripts": ("Ελλάδα", "서울에서 회의 ประเทศไทย हिन्दी Ёлка"),
    "code": ("Tools", "Run pg_dump --verbose or e-mail it@a.test AND wait NEAR the door."),
    "plus": ("Languages", "We write C++17, and use Notepad++."),
    "sharp": ("Windows", "C#-Entwickler"),
    "plain": ("Vitamins", "Vitamin C is no pg, and no dump."),
    "de": ("Uhr", "Die Zeitzone der Häuser", {"language": "de-CH"}),
    "ru": ("Дом", "Это новый дом"),
    "pt": ("Guia", "A informação", {"language": "pt"}),
    "template": ("Hof", "Wir haben das Kind mit dem Rad auf der Wiese", {"language": "en"}),
}


@pytest.fixture
def library(crawler_of):
    return index(crawler_of, TEXTS)


WITH_EVERY_WORD = {
    "annual leave": {"leave", "mention", "apart"},
    '"annual leave"': {"leave", "mention"},
    "“ANNUAL LEAVE": {"leave", "mention"},
    'annual -budget -"many other"': {"leave"},
    "budg*": {"apart"},
    "budg": set(),
    "zurich cafe STRASSE lodz fine": {"accents"},
    "Zu\u0308rich": {"accents"},
    "办公室": {"chinese"},
    "京": {"chinese", "japanese"},
    "京北": set(),
    "オフィス vpn ｶﾞｲﾄﾞ": {"japanese"},
    "ελλαδα 서울 ไทย हिन्दी елка": {"scripts"},
    "pg_dump --verbose e-mail it@a.test": {"code"},
    "AND NEAR(door) title:tools": set(),
    "AND NEAR(the) 'door'": {"code"},
    "C++": {"plus"},
    "Ｃ＋＋ notepad notepad++": {"plus"},
    "c#": {"sharp"},
    "C": {"plain"},
    "pg_dump": {"code"},
    "budget OR tools": {"apart", "code"},
    'annual days OR "many other" OR nothing': {"leave", "mention"},
    "annual budget OR 北京 OR day*": {"leave", "apart"},
    "OR wait": {"code"},
    "wait or budget": set(),
    "budgets mentioned": set(),
    "mentioned": {"mention"},
    '"mentioned"': set(),
    "annual -mentioned": {"leave", "mention", "apart"},
    "e-mails": {"code"},
    "Zeitzonen Haus": {"de"},
    "новыми домами": {"ru"},
    "informações": {"pt"},
    "Kindern": {"template"},
}


def test_the_documents_with_every_word(library):
    hits = {query: set(found(query, needs_every_word=True)) for query in WITH_EVERY_WORD}
    assert hits == WITH_EVERY_WORD


@pytest.mark.parametrize(
    ("query", "complete", "missing"),
    [
        ("How do I get my 28 days?", 0, {"leave": ["get"]}),
        ("Is it an annual budget?", 1,
         {"apart": [], "leave": ["budget"], "mention": ["budget"]}),
        ('"annual leave" budget', 0, {"leave": ["budget"], "mention": ["budget"]}),
        ("annual budget -days", 1, {"apart": [], "mention": ["budget"]}),
        ("IT budget", 0, {"apart": ["IT"], "mention": ["budget"], "code": ["budget"]}),
        ("如何提交报销申请？", 0, {"chinese": ["如何提交报销申请"]}),
        ("VPNの設定はどうしますか", 0, {"japanese": ["VPNの設定はどうしますか"]}),
        ('"京北公"', 0, {}),
    ],
)  # fmt: skip
def test_the_hits_that_lack_a_word_follow_and_name_it(library, query, complete, missing):
    answer = searched(query)
    lacks = {hit.address.rpartition("/")[2]: hit.missing for hit in answer.hits}
    assert (answer.complete, answer.total, lacks) == (complete, len(missing), missing)
    assert [not hit.missing for hit in answer.hits] == [n < complete for n in range(len(missing))]


def test_enough_hits_with_every_word_bring_no_others(crawler_of):
    index(crawler_of, [(f"Page {n}", "tide" + " ebb" * (n > 0)) for n in range(11)])
    assert "0" not in found("tide ebb")


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("holiday", {"leave", "mention"}),
        ("holidays 28", {"leave"}),
        ("yearly plan", {"apart"}),
        ("Ferien", set()),
        ('"holiday"', set()),
    ],
)
def test_synonyms(library, query, expected):
    synonyms = [["holiday", "Annual Leave"], ["yearly plan", "budgets"]]
    assert set(found(query, synonyms=synonyms, needs_every_word=True)) == expected


WRITTEN = {
    "staff": ("Staff", "Each employee has rights. The company is ISO 9001 certified since v1.2.3."),
    "fleet": ("Fleet", "The company van follows ISO27001 and release 4.5.6."),
    "fr": ("Guide", "Les salariés d’une entreprise boivent du thé vert."),
    "tr": ("İzin", "Çalışanlar İstanbul ofisine gider. IŞIKLAR kapalı."),
    "el": ("Άδεια", "Υποβάλλουν αίτηση.", {"language": "en"}),
    "ar": ("دليل", "يقدم الموظفون طلب الإجازة قبل ٣٠ يوما"),
    "hi": ("छुट्टी", "किताब"),
    "ru": ("Отпуск", "Командировка оплачивается vert"),
    "ko": ("안내", "시스템에서 휴가를 신청합니다"),
}
COMPLETE = {
    "staff": ["employee's", "What’s an employees right?", "ISO9001", "1.2.3", "(employ*)",
              "employ*,", "rights AND certified", "employees…"],
    "fleet": ["company van", "Where is the company van?", "ISO 27001", "iso-27001", "v4.5.6"],
    "fr": ["l'entreprise", "L’entreprises", "thé vert", "Comment est le salarié ?"],
    "tr": ["çalışan", "izinler", "ışık", "İstanbul'da", "izin nedir?"],
    "el": ["Πώς αιτήσεις;"],
    "ar": ["كيف إجازة؟", "مُوَظَّف", "30"],
    "hi": ["किताबें"],
    "ru": ["командировки"],
    "ko": ["휴가는 어떻게 신청하나요?"],
}  # fmt: skip


def test_words_are_found_as_each_language_writes_them(crawler_of):
    index(crawler_of, WRITTEN)
    expected = {query: [name] for name, queries in COMPLETE.items() for query in queries}
    answers = {query: searched(query, corrects=False) for query in expected}
    assert {query: names(one)[: one.complete] for query, one in answers.items()} == expected


def test_a_name_that_begins_with_a_sign_comes_before_the_plain_word(crawler_of):
    index(crawler_of, [("Net init", "Net income, init."), ("Code", "ASP.NET has no __init__.")])
    assert [found(query)[0] for query in (".NET", "__init__", "net")] == ["1", "1", "0"]


def test_sources_can_be_chosen_and_their_equal_pages_are_one_hit(library, crawler_of):
    other = index(crawler_of, [TEXTS["leave"], ("Annual report", "Profits")])
    assert len(found("annual", source_ids=[other.source.pk])) == 2
    assert sorted(hit.elsewhere.total for hit in searched("annual").hits) == [0, 0, 0, 1]


@pytest.mark.parametrize("query", ["***", '""', "-leave", "word " * 100])
def test_a_query_that_cannot_run_gets_a_plain_message(query):
    with pytest.raises(QueryError):
        parse_query(query)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.text()
    | st.text("\"'*-:()&|!\\ aN京é\x00\u0301+#")
    | st.lists(st.sampled_from(["OR", "-a", "anual", "the", '"', "の", "ガ", "le*"])).map(" ".join)
)
def test_any_query_works_or_gets_a_message(library, text):
    assert all(suggest(UNTRIMMED, text))
    try:
        answer = searched(text, most=50, facets=())
    except QueryError:
        return
    assert answer.total == len(answer.hits) == sum(one.hits for one in answer.facets["source"])


def test_the_end_of_a_long_document_is_found(crawler_of):
    index(crawler_of, [("Long", "的一是 word " * 10_000 + "x" * 5000 + " final phrase 报销申请")])
    assert found('"final phrase" 报销', needs_every_word=True) == ["0"]
    assert found('"phrase final"') == []


def test_a_document_of_more_words_than_a_tsvector_holds_is_indexed(crawler_of):
    index(crawler_of, [("Huge", " ".join(f"word{n}" for n in range(200_000)))])
    assert found("word20000") == ["0"]


def test_a_word_that_is_too_long_is_found_by_its_start_wherever_it_stands(crawler_of):
    index(crawler_of, [("", "a " * n + "x" * 101 + " b") for n in (0, 24, 25)])
    assert len(found("x" * 100)) == 3


def test_the_vocabulary_loses_only_the_words_that_no_document_holds(library):
    def known():
        return set(bulk.query(f"SELECT word, stem FROM {vocabulary.TABLE} WHERE word <> ''"))

    before = known()
    vocabulary.add([("departed", "en depart")])
    assert vocabulary.prune(vocabulary.prune("")) == ""
    assert known() == before


def test_a_word_that_was_pruned_comes_back_though_the_process_has_seen_it(
    db, django_capture_on_commit_callbacks
):
    def store(text):
        with django_capture_on_commit_callbacks(execute=True):
            vocabulary.NewWords([("en", text)]).store()

    store("departed")
    under_way = vocabulary.NewWords([("en", "departed arrived")])
    vocabulary.prune("")
    assert vocabulary.known(["departed"]) == set()
    under_way.store()
    assert vocabulary.known(["departed", "arrived"]) == {"departed", "arrived"}
    vocabulary.prune("")
    store("departed")
    assert vocabulary.known(["departed"]) == {"departed"}
