"""One job's work on one host during a turn, and how it bears with a host that fails."""

import asyncio
from collections import deque
from datetime import datetime, timedelta

from django.conf import settings

from jobs.http.auth.authenticator import Authenticator
from jobs.models import Crawl, Host, HostQueue, Job
from jobs.policy.content.results import Failed
from jobs.policy.politeness import priority
from jobs.policy.politeness.rate_limit import FAILURES_TO_SUSPEND, Patience
from jobs.store.frontier import DueDocument


class JobQueue:
    def __init__(
        self, queue: HostQueue, host: Host, job: Job, crawl: Crawl, login: Authenticator
    ) -> None:
        self.queue = queue
        self.host = host
        self.job = job
        self.crawl = crawl
        self.login = login
        self.client = login.client
        self.profile = login.client.profile
        self.targets: deque[DueDocument] = deque()
        self.taken: set[int] = set()  # loaded, and not saved yet
        self.held_up: dict[int, int] = {}  # of those, by id: the key of a quota that is used up
        self.sitemaps: list[str] | None = None  # once robots.txt is known
        self.may_have_more = True
        self.is_open = True  # it may start new documents
        self.tasks: set[asyncio.Task[None]] = set()
        self.postponed_until: datetime | None = None
        queue.waits_for, queue.waits_in_part = "", False

    @property
    def is_probing(self) -> bool:
        return bool(self.queue.problem) and not self.queue.given_up

    @property
    def can_start(self) -> bool:
        is_held = self.postponed_until or (self.is_probing and self.tasks)
        return self.is_open and bool(self.targets) and not is_held

    @property
    def spent(self) -> float:
        """With the fetches under way, and the one that it would start."""
        return self.queue.spent + priority.cost(self.job.priority, len(self.tasks) + 1)

    def served(self, now: datetime) -> None:
        self.queue.served_at = now
        self.queue.spent += priority.cost(self.job.priority)

    def next_target(self) -> DueDocument:
        """A probe asks for something far from what has just failed, in case only that is broken."""
        if not self.is_probing:
            return self.targets.popleft()
        target = min(reversed(self.targets), key=lambda t: (t.tries, t.failed_crawls))
        self.targets.remove(target)
        return target

    def postpone(self, until: datetime, waits_for: str) -> None:
        if self.postponed_until is None or until > self.postponed_until:
            self.postponed_until, self.queue.waits_for = until, waits_for

    def hold(self, until: datetime, waits_for: str) -> None:
        """For a wait that is no fault of the host's, and so uses up no patience with it."""
        self.queue.suspended_at = None
        self.postpone(until, waits_for)

    def host_answered(self) -> None:
        queue = self.queue
        if not queue.given_up:
            queue.failures_in_a_row, queue.probes = 0, 0
            queue.suspended_at, queue.problem, self.postponed_until = None, "", None

    def document_failed(
        self, failure: Failed, target: DueDocument, was_probe: bool, now: datetime
    ) -> None:
        self.queue.failures_in_a_row += not target.tries
        if (
            was_probe
            or failure.hopeless
            or (self.queue.failures_in_a_row >= FAILURES_TO_SUSPEND and not self.queue.problem)
        ):
            self.host_failed(failure, now)

    def host_failed(self, failure: Failed, now: datetime) -> None:
        """Suspends the host, or counts one more failed probe."""
        queue = self.queue
        queue.probes += bool(queue.problem)
        queue.suspended_at, queue.problem = queue.suspended_at or now, failure.reason
        probe_at = self._patience.next_probe(queue.suspended_at, queue.probes, now)
        if probe_at is None or failure.hopeless:
            self._give_up(failure.reason)
        else:
            self.postpone(probe_at, f"{self.host.origin}, which is failing")

    def host_asked_to_wait(self, until: datetime, now: datetime) -> None:
        self.queue.suspended_at = since = self.queue.suspended_at or now
        if self._patience.sits_out(until, since):
            self.postpone(until, f"{self.host.origin}, which asked for a pause")
        else:
            self._give_up(f"The server asks not to be called before {until:%Y-%m-%d %H:%M} UTC.")

    def _give_up(self, reason: str) -> None:
        self.queue.given_up, self.queue.problem, self.postponed_until = True, reason, None

    @property
    def _patience(self) -> Patience:
        longest = timedelta(seconds=settings.LIMITS.host_wait_seconds)
        return Patience(longest, quick=not (self.crawl.patient and self.host.has_answered))
