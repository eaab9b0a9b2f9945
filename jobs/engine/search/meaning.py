"""Finding the entries of the built-in search whose passages are nearest in meaning to a query."""

import contextlib
import threading
import time
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import Future
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple
from uuid import UUID

from django.conf import settings

from jobs.blocking import begin
from jobs.engine.delivery import output_secrets, senders
from jobs.models import Embedding, Output, SearchEntry
from jobs.models.output import BUILT_IN
from jobs.outputs.base import Refused
from jobs.outputs.embedders.base import Embedder
from jobs.policy.common.limits import variable
from jobs.store.vectors import BYTES_A_NUMBER

if TYPE_CHECKING:
    pass

ANSWER_SECONDS = 3.0
# A process has to load a local model first.
LOAD_SECONDS = 8.0
REST_SECONDS = 30.0
_LONGEST_QUERY = 1000
_REMEMBERED_QUERIES = 200
_FIRST_CHUNK, _LARGEST_CHUNK = 200, 5000


class Near(NamedTuple):
    """`start` counts the characters of the text before the passage. `similarity` is a cosine."""

    entry_id: int
    start: int
    similarity: float


class MeaningUnavailable(Exception):
    """The search has to do with words for now. The message may quote another person's query."""


def nearest(
    text: str, keep: Callable[[list[int]], Collection[int]], most: int
) -> list[Near] | None:
    """The `most` nearest entries among those that `keep` returns, each by its best passage.

    None if the built-in search has no model. Raises MeaningUnavailable.
    """
    with_model = Embedding.objects.filter(output__kind=BUILT_IN).select_related("output")
    if (embedding := with_model.first()) is None:
        return None
    if embedding.dimension is None or not embedding.uses:
        if embedding.trouble:
            raise MeaningUnavailable("The embedding model is down.")
        return []
    if embedding.uses * embedding.dimension * BYTES_A_NUMBER > settings.LIMITS.vectors_mb * 2**20:
        raise MeaningUnavailable(f"The vectors need more memory than {variable('vectors_mb')}.")
    memory = _memory_of(embedding)
    query = memory.vector_of(text.strip()[:_LONGEST_QUERY], embedding)
    ranking = memory.matrix.ranking(embedding, query)
    return list(islice(_kept(ranking, keep), most))


def _kept(
    ranking: Iterator[tuple[str, int, int, float]], keep: Callable[[list[int]], Collection[int]]
) -> Iterator[Near]:
    """A vector counts only for the version whose words, and whose access rule, the entry has."""
    size = _FIRST_CHUNK
    while chunk := list(islice(ranking, size)):
        rows = SearchEntry.objects.filter(key__in=[key for key, *_ in chunk])
        ids = {(key, version): pk for pk, key, version in rows.values_list("id", "key", "version")}
        found = [Near(ids[row[:2]], *row[2:]) for row in chunk if row[:2] in ids]
        allowed = set(keep([near.entry_id for near in found])) if found else set()
        yield from (near for near in found if near.entry_id in allowed)
        size = min(size * 2, _LARGEST_CHUNK)


class _ModelMemory:
    """What this process keeps for one model: its vectors, recent queries, and its last failure."""

    def __init__(self, embedding: Embedding) -> None:
        from jobs.engine.search.vector_matrix import VectorMatrix  # it imports numpy

        self.matrix: VectorMatrix = VectorMatrix(embedding.dimension or 0)
        self._queries: dict[str, bytes] = {}
        self._has_answered = False
        # The revision of the output's settings that failed, until when they rest, and why.
        self._failure: tuple[UUID | None, float, str] = (None, 0.0, "")

    def vector_of(self, text: str, embedding: Embedding) -> bytes:
        if known := self._queries.get(text):
            return known
        output, (revision, until, reason) = embedding.output, self._failure
        if revision == output.revision:
            if time.monotonic() < until:
                raise MeaningUnavailable(reason)
            self._rest(output, reason)  # while this search tries again, no other waits
        is_loading = not (output.embedding_url or self._has_answered)
        seconds = LOAD_SECONDS if is_loading else ANSWER_SECONDS
        try:
            embedder = senders.embedder_for(output)
            embedder.dimension = embedding.dimension
            return self._begin(embedder, text).result(seconds)
        except TimeoutError:
            reason = f"The embedding model gave no answer in {seconds:g} s."
        except Refused:  # one person's query must not take the model from everyone
            self._failure = (None, 0.0, "")
            raise MeaningUnavailable("The embedding model refuses this query.") from None
        except Exception as error:
            reason = output_secrets.reason_of(error, output)
        self._rest(output, reason)
        raise MeaningUnavailable(reason)

    def _begin(self, embedder: Embedder, text: str) -> Future[bytes]:
        """The request outlasts the search's patience. A late answer ends the model's rest."""

        def ask() -> bytes:
            with contextlib.closing(embedder):
                (vector,) = embedder.vectors([text], is_query=True, seconds=2 * ANSWER_SECONDS)
            recent = list(self._queries.items())[-_REMEMBERED_QUERIES:]
            self._queries = dict(recent) | {text: vector}
            self._has_answered, self._failure = True, (None, 0.0, "")
            return vector

        return begin(ask)

    def _rest(self, output: Output, reason: str) -> None:
        self._failure = (output.revision, time.monotonic() + REST_SECONDS, reason)


_memories: dict[UUID, _ModelMemory] = {}
_lock = threading.Lock()


def _memory_of(embedding: Embedding) -> _ModelMemory:
    with _lock:
        if embedding.revision not in _memories:
            _memories.clear()
            _memories[embedding.revision] = _ModelMemory(embedding)
        return _memories[embedding.revision]
