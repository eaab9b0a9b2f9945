"""One job's queue on one host during a turn, and suspending or giving up a failing host.

A `JobQueue` owns its `HostQueue` row and its list of due documents. Other code reads them, and
changes them only through its methods.
"""

import asyncio
from collections import deque
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from itertools import chain, islice

from django.conf import settings

from jobs.engine.fetch.pipeline import Pipeline
from jobs.engine.fetch.quota_reservations import UsedUp
from jobs.engine.fetch.waits import Wait, WaitCause
from jobs.models import Crawl, Host, HostQueue, Job
from jobs.policy.content.results import Failed
from jobs.policy.politeness import priority
from jobs.policy.politeness.rate_limit import FAILURES_TO_SUSPEND, Patience
from jobs.store.frontier import DueDocument


class JobQueue:
    def __init__(self, row: HostQueue, host: Host, crawl: Crawl, pipeline: Pipeline) -> None:
        self.row = row
        self.host = host
        self.job: Job = row.job
        self.crawl = crawl
        self.pipeline = pipeline
        self.due: deque[DueDocument] = deque()
        self.unsaved: dict[int, str] = {}  # by id, the addresses that are loaded and not yet saved
        self.tasks: set[asyncio.Task[None]] = set()
        self.postponed_until: datetime | None = None
        self._held_up: dict[int, int] = {}  # by document id, the key of a quota that is used up
        self._starting: list[DueDocument] = []
        self._may_have_more = True
        self._may_start = True
        row.waits_for, row.waits_in_part = "", False

    # Loading documents, and handing them out.

    def allow_starts(self, allowed: bool) -> None:
        self._may_start = allowed

    def look_again(self) -> None:
        """Notes that more of the job's documents may have become due on this host."""
        self._may_have_more = True

    def room(self, most: int) -> int:
        """How many documents to load so that the queue holds `most`, or 0 if it needs none."""
        runs_low = self._may_have_more and len(self.due) <= most // 2
        is_wanted = self._may_start and not self.postponed_until and (runs_low or not self.due)
        return most - len(self.due) if is_wanted else 0

    def add(self, documents: Sequence[DueDocument], may_have_more: bool) -> None:
        self.due += documents
        self.unsaved |= {document.id: document.address for document in documents}
        self._may_have_more = may_have_more

    @property
    def is_closed(self) -> bool:
        """Whether the queue will make no further request in this turn."""
        return self.row.given_up or not self._may_start

    @property
    def can_start(self) -> bool:
        is_held = self.postponed_until or (self.is_probing and self.tasks)
        return self._may_start and bool(self.due) and not is_held

    def take_next(self) -> DueDocument:
        """The next document to fetch.

        A probe of a failing host takes the least tried document from the far end of the queue, in
        case only the documents that have just failed are broken.
        """
        if self.is_probing:
            document = min(reversed(self.due), key=lambda d: (d.tries, d.failed_crawls))
            self.due.remove(document)
        else:
            document = self.due.popleft()
        self._starting.append(document)
        return document

    def has_begun(self, document: DueDocument) -> None:
        self._starting.remove(document)

    def upcoming(self, most: int) -> list[str]:
        """The next addresses whose fetches have not begun."""
        return [document.address for document in islice(chain(self._starting, self.due), most)]

    def put_back(self, document: DueDocument) -> None:
        self.due.appendleft(document)

    def hold_up(self, document: DueDocument, quota_key: int) -> None:
        """Sets a document aside because a quota on a part of the host is used up."""
        self._held_up[document.id] = quota_key

    def take_held_up(self) -> dict[int, int]:
        held_up, self._held_up = self._held_up, {}
        self.let_go(held_up)
        return held_up

    def let_go(self, ids: Iterable[int]) -> None:
        for pk in ids:
            self.unsaved.pop(pk, None)

    def track(self, task: asyncio.Task[None]) -> None:
        self.tasks.add(task)
        task.add_done_callback(self.tasks.discard)

    def cancel(self) -> None:
        """Cancels the queue's fetches. The documents stay due in the database."""
        self.due.clear()
        for task in self.tasks:
            task.cancel()

    # Sharing the host with other jobs, by priority.

    @property
    def spent(self) -> float:
        """The job's use of the host, weighted by priority, with running fetches and the next."""
        return self.row.spent + priority.cost(self.job.priority, len(self.tasks) + 1)

    def rejoin(self, most_spent: float) -> None:
        self.row.spent = priority.rejoining(self.row.spent, most_spent)

    def served(self, now: datetime) -> None:
        self.row.served_at = now
        self.row.spent += priority.cost(self.job.priority)

    # Waiting.

    def wait(self, wait: Wait, now: datetime) -> None:
        if wait.cause == WaitCause.LEASE:
            self._may_start = False
            return
        # Our own rules cause this wait, so it does not count towards giving the host up.
        if wait.cause == WaitCause.RULE:
            self.row.suspended_at = None
        elif wait.cause == WaitCause.RETRY_AFTER:
            self.row.suspended_at = since = self.row.suspended_at or now
            if not self._patience.sits_out(wait.until, since):
                when = f"{wait.until:%Y-%m-%d %H:%M} UTC"
                self._give_up(f"The server asks not to be called before {when}.")
                return
        self._postpone(wait.until, wait.waits_for)

    def forget_wait(self) -> None:
        self.postponed_until = None

    def _postpone(self, until: datetime, waits_for: str) -> None:
        if self.postponed_until is None or until > self.postponed_until:
            self.postponed_until, self.row.waits_for = until, waits_for

    def rest(self, due: datetime | None, quota: UsedUp | None) -> None:
        """Ends the queue's part in the turn, and notes on its row when it is next due.

        `due` is the time of its next document, and `quota` is what that document waits for.
        """
        row = self.row
        if due and self.postponed_until and self.postponed_until > due:
            due = self.postponed_until
        else:
            row.waits_for, row.waits_in_part = quota.waits_for if quota else "", bool(quota)
        row.due_at, row.turn = due, ""
        if row.given_up and self.crawl.is_continuous:
            # A continuous crawl has no next crawl to retry the host, so the next due document does.
            row.given_up, row.suspended_at, row.probes = False, None, 0

    # A failing host is suspended, probed with one request at a time, and at last given up.

    @property
    def is_probing(self) -> bool:
        return bool(self.row.problem) and not self.row.given_up

    def host_answered(self) -> None:
        row = self.row
        if not row.given_up:
            row.failures_in_a_row, row.probes = 0, 0
            row.suspended_at, row.problem, self.postponed_until = None, "", None

    def document_failed(
        self, failure: Failed, document: DueDocument, was_probe: bool, now: datetime
    ) -> None:
        self.row.failures_in_a_row += not document.tries
        are_too_many = self.row.failures_in_a_row >= FAILURES_TO_SUSPEND and not self.row.problem
        if was_probe or failure.hopeless or are_too_many:
            self.host_failed(failure, now)

    def host_failed(self, failure: Failed, now: datetime) -> None:
        """Suspends the host, or counts one more failed probe."""
        row = self.row
        row.probes += bool(row.problem)
        row.suspended_at, row.problem = row.suspended_at or now, failure.reason
        probe_at = self._patience.next_probe(row.suspended_at, row.probes, now)
        if probe_at is None or failure.hopeless:
            self._give_up(failure.reason)
        else:
            self._postpone(probe_at, f"{self.host.origin}, which is failing")

    def _give_up(self, reason: str) -> None:
        self.row.given_up, self.row.problem, self.postponed_until = True, reason, None

    @property
    def _patience(self) -> Patience:
        longest = timedelta(seconds=settings.LIMITS.host_wait_seconds)
        return Patience(longest, quick=not (self.crawl.patient and self.host.has_answered))
