import tempfile
from pathlib import Path
from types import SimpleNamespace

import pytest

from jobs.engine.run import foreground
from jobs.models import Document
from tests import engines
from tests.crawler import Crawler
from tests.outputs import imitations, places
from tests.outputs.embedding_server import EmbeddingServer
from tests.site import Answer, prose


def _running(kind):
    if engines.prefix() is None:
        pytest.skip(engines.ABSENT)
    return kind()


@pytest.fixture(scope="session")
def opensearch_server():
    with _running(engines.OpenSearch) as engine:
        yield engine


@pytest.fixture(scope="session")
def meilisearch_server():
    with _running(engines.Meilisearch) as engine:
        yield engine


@pytest.fixture(scope="session")
def pgvector_server():
    with _running(engines.Pgvector) as engine:
        yield engine


@pytest.fixture
def pgvector(pgvector_server):
    return places.InPgvector(pgvector_server)


@pytest.fixture
def model(monkeypatch):
    """A crawl's end does not wait for it once it has failed."""
    monkeypatch.setattr(foreground, "_MODEL_IS_DOWN", foreground._IS_DOWN)
    with EmbeddingServer() as server:
        yield server


@pytest.fixture
def opensearch(opensearch_server):
    yield (place := places.InOpenSearch("opensearch", opensearch_server))
    place.vanish()


@pytest.fixture
def meilisearch(meilisearch_server):
    return places.InMeilisearch(meilisearch_server)


@pytest.fixture
def elasticsearch():
    with imitations.Elasticsearch() as server:
        yield places.InImitation("elasticsearch", server, index="docs", token="c2VjcmV0")


@pytest.fixture
def solr():
    with imitations.Solr() as server:
        yield places.InImitation("solr", server, url=f"{server.url}/solr", index="docs")


@pytest.fixture
def webhook():
    with imitations.Receiver() as server:
        yield places.InImitation("webhook", server, secret=server.secret)


@pytest.fixture
def folder(tmp_path):
    return places.InFolder(tmp_path / "out")


@pytest.fixture
def place(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def share(db):
    """A folder source whose `public` file every account can open, unlike its `private` one."""
    with tempfile.TemporaryDirectory(dir="/tmp") as name:
        (root := Path(name).resolve()).chmod(0o755)
        crawler = Crawler(SimpleNamespace(origin=root.as_uri(), pages={}, requests=[]))

        def write(name, mode, text=""):
            (file := root / f"{name}.txt").write_text(text or f"The {name} text.")
            file.chmod(mode)

        crawler.root, crawler.write = root, write
        crawler.chmod = lambda name, mode: (root / f"{name}.txt").chmod(mode)
        write("public", 0o644)
        write("private", 0o600)
        yield crawler


def on(*kinds):
    """Runs a test with a `place` of each of these kinds."""
    real = ("opensearch", "meilisearch", "pgvector")
    marked = [pytest.param(kind, marks=[pytest.mark.engines] * (kind in real)) for kind in kinds]
    return pytest.mark.parametrize("place", marked, indirect=True)


def stored():
    """What `Place.held` should give."""
    indexed = Document.objects.filter(indexed=True)
    rows = indexed.values_list("address", "content__title", "content__text")
    return {address: (title, text) for address, title, text in rows}


def sections(count, edited=None, head=""):
    """A page whose sections are a passage each."""
    texts = (prose(n + 500 if n == edited else n) for n in range(count))
    body = "".join(f'<h2 id="part-{n}">Part {n}</h2><p>{text}' for n, text in enumerate(texts))
    return Answer(f"<title>Guide</title>{head}<h1>Guide</h1>{body}")
