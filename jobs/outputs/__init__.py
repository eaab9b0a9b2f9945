"""One module for each kind of output. `base` says what a kind is."""

import logging
from functools import cache
from importlib.metadata import entry_points

from jobs.models.output import BUILT_IN
from jobs.outputs.base import Down, Sender
from jobs.outputs.built_in import BuiltInSearch
from jobs.outputs.folder import Folder
from jobs.outputs.meilisearch import Meilisearch
from jobs.outputs.opensearch import Elasticsearch, OpenSearch
from jobs.outputs.pgvector import Pgvector
from jobs.outputs.solr import Solr
from jobs.outputs.webhook import Webhook

logger = logging.getLogger(__name__)

ENTRY_POINTS = "crawladmin.outputs"


@cache
def kinds() -> dict[str, type[Sender]]:
    """Ours, and those of other packages. One that is broken does not take the rest with it."""
    found: dict[str, type[Sender]] = {
        BUILT_IN: BuiltInSearch,
        "opensearch": OpenSearch,
        "elasticsearch": Elasticsearch,
        "meilisearch": Meilisearch,
        "solr": Solr,
        "pgvector": Pgvector,
        "webhook": Webhook,
        "folder": Folder,
    }
    for entry in entry_points(group=ENTRY_POINTS):
        try:
            if not issubclass(kind := entry.load(), Sender):
                raise TypeError("it is not a subclass of Sender")
            found.setdefault(entry.name, kind)
        except Exception as error:
            logger.error("The kind of output “%s” could not be loaded: %r", entry.name, error)
    return found


class Uninstalled(Sender):
    """Stands in for a kind whose package has gone, so that its outputs wait and can be deleted."""

    label = "Not installed"

    def check(self) -> list[str]:
        raise Down("The package that provides its kind of output is not installed.")


def kind_named(name: str) -> type[Sender]:
    return kinds().get(name, Uninstalled)
