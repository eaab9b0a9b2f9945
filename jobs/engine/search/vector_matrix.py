"""The built-in search's vectors in one process's memory, and ranking them against a query.

A document's uses are always replaced together, under higher ids. So a refresh reads only the uses
after the last that it has seen, and retires the earlier rows of their documents. The rows of
removed documents match no entry, and stay until outdated rows are a third of all.
"""

import threading
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from jobs.models import Embedding
from jobs.store import vectors
from jobs.store.vectors import UsedVector

_BLOCK_ROWS = 4096
_RETIRED = -np.inf


class VectorMatrix:
    """Its rows are in blocks, so that it grows without a copy. Any thread may use it."""

    def __init__(self, dimension: int) -> None:
        self._dimension = dimension
        self._lock = threading.Lock()
        self._clear()

    def _clear(self) -> None:
        self._blocks: list[NDArray[np.float32]] = []
        # By row, where its passage starts.
        self._starts: list[int] = []
        # A run is the rows of one version of a document, which follow each other. By run: its
        # first row, and its document's key and version.
        self._firsts: list[int] = []
        self._owners: list[tuple[str, int]] = []
        self._latest: dict[str, int] = {}
        self._retired: list[int] = []
        self._last_id, self._changes = 0, -1

    def ranking(self, embedding: Embedding, query: bytes) -> Iterator[tuple[str, int, int, float]]:
        """Each document's key and version, with its best passage's start and cosine. Best first."""
        with self._lock:
            self._refresh(embedding)
            blocks, starts, owners = list(self._blocks), self._starts, self._owners
            count, firsts = len(starts), np.array([*self._firsts, len(starts)])
            retired = np.array(self._retired, dtype=int)
        if not count:
            return
        direction = _unit_rows(query, self._dimension)[0]
        cosines = np.concatenate([block @ direction for block in blocks])[:count]
        best = np.maximum.reduceat(cosines, firsts[:-1])
        best[retired] = _RETIRED
        for run in np.argsort(-best)[: len(best) - len(retired)]:
            row = firsts[run] + cosines[firsts[run] : firsts[run + 1]].argmax()
            yield *owners[run], starts[row], float(best[run])

    def _refresh(self, embedding: Embedding) -> None:
        if embedding.changes <= self._changes:
            return
        if len(self._starts) > 1.5 * embedding.uses:
            self._clear()
        for chunk in vectors.used_since(embedding, self._last_id):
            self._append(chunk)
        self._changes = embedding.changes

    def _append(self, uses: list[UsedVector]) -> None:
        rows = _unit_rows(b"".join(use.numbers for use in uses), self._dimension)
        for use, row in zip(uses, rows, strict=True):
            number, owner = len(self._starts), (use.key, use.version)
            # Starts rise within a run, so one that does not begins the same version anew.
            if not (self._owners and self._owners[-1] == owner and use.start > self._starts[-1]):
                if use.key in self._latest:
                    self._retired.append(self._latest[use.key])
                self._latest[use.key] = len(self._owners)
                self._firsts.append(number)
                self._owners.append(owner)
            if number % _BLOCK_ROWS == 0:
                self._blocks.append(np.zeros((_BLOCK_ROWS, self._dimension), np.float32))
            self._blocks[-1][number % _BLOCK_ROWS] = row
            self._starts.append(use.start)
        self._last_id = uses[-1].use_id


def _unit_rows(numbers: bytes, dimension: int) -> NDArray[np.float32]:
    rows = np.frombuffer(numbers, "<f4").reshape(-1, dimension).astype(np.float64)
    lengths = np.linalg.norm(rows, axis=1, keepdims=True)
    return (rows / np.where(lengths > 0, lengths, 1)).astype(np.float32)
