"""The buffer in which fetch results wait until the turn saves them as a batch."""

import asyncio

from jobs.engine.fetch.job_queue import JobQueue
from jobs.policy.content.results import Read, Result

# A batch of this size takes about as long to save as an extraction process needs for the work in
# its pipe, so that process is not left idle.
MOST_RESULTS = 400
MOST_CHARACTERS = 1_000_000
MOST_LINKS = 5000


class ResultBuffer:
    def __init__(self) -> None:
        self.needs_attention = asyncio.Event()
        self._results: dict[JobQueue, dict[int, Result]] = {}
        self._count = self._characters = self._links = 0

    @property
    def is_full(self) -> bool:
        return (
            self._count >= MOST_RESULTS
            or self._characters >= MOST_CHARACTERS
            or self._links >= MOST_LINKS
        )

    def add(self, queue: JobQueue, document_id: int, result: Result) -> None:
        self._results.setdefault(queue, {})[document_id] = result
        self._count += 1
        if isinstance(result, Read):
            self._characters += len(result.page.text) + sum(len(s.body) for s in result.page.scans)
            self._links += len(
                result.page.listing.entries if result.page.listing else result.page.links
            )
        if self.is_full:
            self.needs_attention.set()

    def take(self) -> dict[JobQueue, dict[int, Result]]:
        results, self._results = self._results, {}
        self._count = self._characters = self._links = 0
        self.needs_attention.clear()
        return results
