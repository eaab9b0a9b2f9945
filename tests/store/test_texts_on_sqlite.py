"""A long text is stored once and compressed, and the index forgets exactly what it was given."""

import zlib

import pytest

from jobs.models import DocumentText
from jobs.policy.search.tokens import spaced
from jobs.store import bulk
from jobs.store.search import fulltext
from tests.readers import count_of
from tests.site import Answer, error, html, prose, word

pytestmark = pytest.mark.only_on("sqlite")


def page(seed, words=200):
    head = f'<title>{word(seed)}</title><meta name="author" content="Zoë {word(seed + 1)}">'
    return Answer(f"{head}<h2>C++ {word(seed + 2)}</h2><p>{prose(seed, words)}")


def in_the_index():
    bulk.query(
        "CREATE VIRTUAL TABLE IF NOT EXISTS temp.terms USING fts5vocab(main, jobs_searchwords, row)"
    )
    return bulk.query("SELECT term, doc, cnt FROM temp.terms ORDER BY term")


def test_a_long_text_is_stored_once_and_compressed(crawled):
    crawler = crawled({"/": page(10)})
    assert prose(10, 200) in crawler.text("/")
    ((size,),) = bulk.query("SELECT length(CAST(text AS BLOB)) FROM jobs_documenttext")
    assert size < 0.7 * len(crawler.text("/"))
    assert bulk.query("SELECT words FROM jobs_indexedwords") == [(None,)]
    assert count_of(f'"{word(10_005)} {word(10_006)}"') == 1


@pytest.mark.parametrize("words", [3, 200])
def test_no_word_of_an_earlier_version_stays_in_the_index(crawled, words):
    crawler = crawled({"/": html("home", "/a"), "/a": error(404)})
    without_it = in_the_index()
    crawler.crawl({"/a": page(10, words)})
    first = in_the_index()
    crawler.crawl({"/a": page(20, words)})
    assert (count_of(word(10_001)), count_of(word(20_001))) == (0, 1)
    crawler.crawl({"/a": page(10, words)})
    crawler.crawl(full=True)
    assert in_the_index() == first
    crawler.crawl({"/a": error(404)})
    assert in_the_index() == without_it != first
    assert not fulltext.index().mend()


def test_words_that_no_longer_follow_from_the_text_do_no_harm(crawled):
    crawler = crawled({"/": page(10)})
    DocumentText.objects.update(text=prose(30, 200))
    crawler.crawl({"/": page(20)})
    assert [count_of(word(n)) for n in (10_001, 20_001, 30_001)] == [0, 1, 0]
    assert not fulltext.index().mend()


def test_words_are_folded_as_the_stored_entries_expect():
    """If this fails, add a migration that keeps the old words: see `indexed_words`."""
    letters = "".join(map(chr, [*range(0x250), *range(0x3B1, 0x3CA), *range(0x3041, 0x3097)]))
    assert zlib.crc32(spaced(f"{letters} C++ C# Notepad++ {'x' * 150}").encode()) == 2647866658
