"""The texts that an earlier release stored, with their clutter, meet today's extraction."""

from importlib import import_module
from pathlib import Path
from types import SimpleNamespace

import pytest
from django.apps import apps
from django.db import connection

from jobs import migrations
from jobs.models import Document, DocumentText
from tests.site import Answer, html, prose, word

pytestmark = pytest.mark.slow

(_FILE,) = Path(migrations.__file__).parent.glob("*_text_structure.py")
MIGRATION = import_module(f"jobs.migrations.{_FILE.stem}")
PATHS = [f"/{n}" for n in range(1, 6)]


def page(number, content):
    """Only its title and its menu tell it from the others."""
    return Answer(f"<title>{word(number)}</title><nav>{prose(number)}</nav>{content}")


def upgraded(source, content):
    pages = {path: page(n, content) for n, path in enumerate(PATHS, 1)}
    crawler = source({"/": html("home", *PATHS), **pages})
    for n, path in enumerate(PATHS, 1):
        stored = DocumentText.objects.filter(document=crawler.document(path))
        text = f"{prose(n)}\n{stored.get().text}".strip()
        stored.update(text=text, structure="", extraction=0)
        Document.objects.filter(pk=stored.get().pk).update(fingerprint=n)
    MIGRATION.make_full_crawls_due(apps, SimpleNamespace(connection=connection))
    return crawler


def test_the_next_crawl_is_full_and_says_why(source):
    crawler = upgraded(source, "<p>No events today.")
    generation = crawler.job.generation
    crawler.again()
    crawl = crawler.job.crawl or crawler.job.last_crawl
    assert (crawler.document("/1").generation, crawl.cause) == (generation + 1, MIGRATION._CAUSE)
    assert crawler.job.full_crawl_cause == ""


def test_pages_that_lose_only_their_clutter_are_no_error_page(source):
    crawler = upgraded(source, "<p>No events today.")
    crawler.again()
    assert (crawler.groups(), {crawler.text(path) for path in PATHS}) == ([], {"No events today."})


def test_a_page_that_held_only_clutter_has_not_gone_empty(source):
    crawler = upgraded(source, "<img src=a.png>")
    crawler.again()
    assert (crawler.groups(), Document.objects.exclude(error="").count()) == ([], 0)


def test_an_outage_during_that_crawl_is_still_a_failure(source):
    crawler = upgraded(source, "<p>No events today.")
    before = crawler.text("/1")
    crawler.again(dict.fromkeys(PATHS, html("the database being away")))
    assert (crawler.groups(), crawler.text("/1")) == ([("alike", 5)], before)

    crawler.again(
        {path: page(n, "<p>No events today.") for n, path in enumerate(PATHS, 1)}, hours=1
    )
    assert (crawler.groups(), crawler.text("/1")) == ([], "No events today.")


def test_a_page_that_keeps_its_menu_and_loses_its_content_has_failed(source):
    crawler = upgraded(source, f"<p>{prose(99)}")
    crawler.again({"/1": page(1, "")})
    assert prose(99) in crawler.text("/1")
    assert crawler.document("/1").failed_crawls
