import pytest

from jobs.models import Document
from tests import engines
from tests.outputs import imitations, places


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


def on(*kinds):
    """Runs a test with a `place` of each of these kinds."""
    real = ("opensearch", "meilisearch")
    marked = [pytest.param(kind, marks=[pytest.mark.engines] * (kind in real)) for kind in kinds]
    return pytest.mark.parametrize("place", marked, indirect=True)


def stored():
    """What `Place.held` should give."""
    indexed = Document.objects.filter(indexed=True)
    rows = indexed.values_list("address", "content__title", "content__text")
    return {address: (title, text) for address, title, text in rows}
