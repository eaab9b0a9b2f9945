import pytest

from jobs.policy.scope import traps
from tests.site import error, html


@pytest.fixture
def app(crawled, monkeypatch):
    """Crawls a site whose home page links to /app, with little patience so that tests are quick."""
    monkeypatch.setattr(traps, "PATIENCE", 20)
    monkeypatch.setattr(traps, "SECOND_PATIENCE", 6)

    def crawl(answer, start="/app", **options):
        pages = answer if isinstance(answer, dict) else {"*": answer}
        home = {"/robots.txt": error(404), "/": html("home", start)}
        return crawled({"*": error(404)} | home | pages, **options)

    return crawl
