"""The unit of work: one transaction that locks a job and writes its changes in bulk."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from copy import deepcopy
from datetime import UTC, datetime, timedelta
from functools import cached_property
from typing import Any

from django.db import models, transaction

from jobs.engine.core.profiles import profile_of
from jobs.models import Chore, Crawl, Document, Job, LogEntry, Output, Removal
from jobs.models.crawl import Outcome
from jobs.models.job import ChoreKind
from jobs.models.output import BUILT_IN
from jobs.policy.access.rules import AccessRule
from jobs.policy.common.job_states import JobState, NotNow
from jobs.policy.common.sliding_window import counted
from jobs.policy.profile import Profile
from jobs.store import (
    access_rules,
    bulk,
    crawl_log,
    deliveries,
    documents,
    folder_counts,
    link_texts,
    prepared,
)
from jobs.store.search import entries

_LOG_COLUMNS = ["crawl", "removal", "job", "at", "outcome", "reason"]
_OF_THE_DOCUMENT = ["host", "key", "rule_id", "address"]
_CHANGES = (Outcome.ADDED, Outcome.CHANGED, Outcome.REMOVED)
_MOST_PROBLEMS = 10
_MORE = f"This crawl has more problems. Only the first {_MOST_PROBLEMS} are shown."


class UnitOfWork:
    """Holds the job's lock, and gathers changes so that each table gets one statement.

    Documents changed after `load`, the job and its crawl are written when the block ends.
    """

    def __init__(self, job: Job, now: datetime) -> None:
        self.job = job
        self.now = now
        self._rows: list[tuple[models.Model, dict[str, Any]]] = []
        self._documents = documents.Tracker()
        self._log: list[tuple[object, ...]] = []
        self._activity: Counter[str] = Counter()
        self._sent: dict[str, int] = {}
        self._withdrawn: set[str] = set()
        self._rules: dict[int, AccessRule] = {}
        self._restricted: set[str] = set()
        # The pages whose links may count otherwise than before, and the links that were just read.
        self._linking: dict[int, Document] = {}
        self._link_texts: dict[int, str] = {}
        self._watch(job)
        # `job.crawl` is None once the crawl has ended, so a finished crawl's counts never change.
        self.crawl = job.crawl
        if self.crawl:
            self._watch(self.crawl)

    @property
    def unfinished(self) -> Crawl | None:
        return self.crawl if self.job.crawl_id else None

    def reload(self) -> None:
        """Writes the gathered changes, and rereads the job in case other code has updated it."""
        self.flush()
        self.job.refresh_from_db()
        self.job.crawl = self.unfinished

    def begin(self, crawl: Crawl) -> None:
        crawl.save()
        self.crawl = self.job.crawl = crawl
        self._watch(crawl)

    @cached_property
    def profile(self) -> Profile:
        return profile_of(self.job)

    @cached_property
    def outputs(self) -> list[Output]:
        return list(self.job.outputs.only("kind", "restricted"))

    def load(self, found: Iterable[Document]) -> list[Document]:
        return self._documents.load(found)

    def stamp(self) -> int:
        self.job.stamp += 1
        return self.job.stamp

    def add_chore(self, kind: ChoreKind, **details: Any) -> None:
        """Schedules a chore. If one of this kind is already under way, it starts over."""
        fresh = {"cursor": 0, "done": 0, "details": details}
        Chore.objects.update_or_create(job=self.job, kind=kind, defaults=fresh)
        self.job.advanced_at = self.now

    def chore_details(self, kind: ChoreKind) -> dict[str, Any]:
        """The details of the pending chore of this kind, which `add_chore` would replace."""
        chore = self.job.chores.filter(kind=kind).first()
        return chore.details if chore else {}

    def count(self, document: Document, outcome: Outcome | None, reason: str = "") -> None:
        """Records a document's outcome in the crawl's log and counters.

        The outcome replaces an earlier one from the same crawl. A continuous crawl is the
        exception: it checks a document again and again, and counts each check.
        """
        if (crawl := self.unfinished) is None:
            return
        again = document.counted_in_id == crawl.pk and not crawl.is_continuous
        before = document.outcome if again else ""
        if outcome and outcome != Outcome.UNCHANGED:
            self._write_to_log(crawl.pk, None, document, outcome, reason)
            self._activity["failed"] += outcome == Outcome.FAILED
        if before == Outcome.ADDED and outcome in (Outcome.REMOVED, Outcome.HELD):
            outcome = None if outcome == Outcome.REMOVED else outcome
        elif before in (Outcome.ADDED, Outcome.CHANGED) and outcome == Outcome.UNCHANGED:
            return
        for counter, step in ((before, -1), (outcome, 1)):
            if counter:
                setattr(crawl, counter, getattr(crawl, counter) + step)
            if counter in _CHANGES:
                self._activity["changed"] += step
        document.counted_in_id, document.outcome = crawl.pk, outcome.value if outcome else ""

    def count_removed(self, document: Document, removal: Removal, reason: str) -> None:
        """Counts a removal under the edit or approval that caused it, and under no crawl."""
        if not any(row is removal for row, _ in self._rows):
            self._watch(removal)
        removal.removed, removal.removed_at = removal.removed + 1, self.now
        self._write_to_log(None, removal.pk, document, Outcome.REMOVED, reason)
        self._activity["changed"] += 1

    def _write_to_log(
        self, crawl: int | None, removal: int | None, document: Document, outcome: Outcome, why: str
    ) -> None:
        own = document.host_id, document.key, document.rule_id, document.address
        self._log.append((crawl, removal, self.job.pk, self.now, outcome.value, why, *own))

    def tally(self, name: str, count: int, window: timedelta) -> None:
        self.job.tallies[name] = counted(self.job.tallies.get(name, []), count, window, self.now)

    def report(self, problem: str) -> None:
        if (crawl := self.unfinished) and problem not in crawl.problems:
            told = [*crawl.problems, problem]
            crawl.problems = (
                told if len(told) <= _MOST_PROBLEMS else [*told[:_MOST_PROBLEMS], _MORE]
            )

    def output_key(self, document_key: int) -> str:
        return deliveries.output_key(self.job.source.uuid, document_key)

    def index(self, document: Document) -> None:
        """Queues the document's stored text for every output, as a new document or version."""
        self.job.indexed += not document.indexed
        document.indexed = True
        self._sent[self.output_key(document.lasting_key)] = document.pk
        self._linking[document.pk] = document

    def restrict(self, document: Document, rule: AccessRule | int) -> None:
        """Gives the document a rule, or an id such as REFUSED, and sends it again if it is indexed.

        The built-in search withholds it meanwhile, so that no backlog delays a loss of access.
        """
        rule_id = rule if isinstance(rule, int) else rule.id
        if rule_id == document.rule_id:
            return
        document.rule_id = rule_id
        if isinstance(rule, AccessRule):
            self._rules[rule_id] = rule
        if document.indexed:
            self.index(document)
            self._restricted.add(self.output_key(document.lasting_key))

    def withhold(self, ids: Collection[int]) -> None:
        """Cancels the deliveries that `index` has queued for these ids since the last flush."""
        self._sent = {
            key: pk for key, pk in self._sent.items() if pk not in ids or key in self._restricted
        }

    def unindex(self, document: Document) -> None:
        self.job.indexed -= document.indexed
        document.indexed = document.held = False
        self._withdrawn.add(self.output_key(document.lasting_key))
        self._linking[document.pk] = document

    @property
    def keeps_link_texts(self) -> bool:
        """Where pages have permissions of their own, one's words must not lead to another."""
        return self.profile.traits.follows_links and not self.profile.traits.has_permissions

    def note_link_texts(self, page: Document, packed: str) -> None:
        self._linking[page.pk], self._link_texts[page.pk] = page, packed

    def settle_link_texts(self, ids: Collection[int], hides: bool = False) -> None:
        """Sends the built-in search those of these documents that links now describe otherwise.

        With `hides`, one that has lost a word is withheld until then.
        """
        if not ids:
            return
        reworded, narrowed = link_texts.settle(self.job.pk, ids)
        built_in = [output.pk for output in self.outputs if output.kind == BUILT_IN]
        deliveries.repeat([self.output_key(key) for key in reworded], built_in)
        if hides:
            entries.withhold([self.output_key(key) for key in narrowed])

    def _flush_link_texts(self) -> None:
        """What a page has said of others goes at once when the page itself can be found no more."""
        job_id, pages = self.job.pk, self._linking.values()
        targets = link_texts.recount(job_id, pages, self._link_texts)
        if self._restricted:
            targets |= link_texts.targets_that_lost_a_text(job_id)
        if targets:
            self.settle_link_texts(link_texts.mark_settled(job_id, targets), bool(self._restricted))
        unindexed = {page.pk for page in pages if not page.indexed}
        link_texts.refresh(job_id, set(self._sent.values()) - unindexed, unindexed)

    def recount(self, at_once: bool = False) -> None:
        """Asks for a new census. Unless `at_once`, it waits out the rest after the last one."""
        if self.crawl and self.job.is_settled:
            return
        if at_once or self.job.census_due_at is None:
            rested = datetime.fromtimestamp(0 if at_once else self.job.census.get("rest", 0), UTC)
            self.job.census_due_at = max(self.now, rested)

    def flush(self) -> None:
        access_rules.save(self._rules.values())
        folder_counts.unmark(self.job.pk, self._documents.displaced(), self.now)
        self._documents.flush()
        bulk.insert(LogEntry, [*_LOG_COLUMNS, *_OF_THE_DOCUMENT], self._log)
        if self._sent:
            deliveries.put(self.outputs, self._sent, self.profile.audience)
        deliveries.withdraw(self._withdrawn)
        entries.withhold(self._restricted)
        if self._linking and self.keeps_link_texts:
            self._flush_link_texts()
        self._linking, self._link_texts = {}, {}
        self._log, self._sent, self._withdrawn = [], {}, set()
        self._rules, self._restricted = {}, set()
        for row, before in self._rows:
            now = _values(row)
            if changes := {name: value for name, value in now.items() if value != before[name]}:
                type(row)._default_manager.filter(pk=row.pk).update(**changes)
                if isinstance(row, Crawl):
                    self._activity["checked"] += now["checked"] - before["checked"]
                before.update(now)
        crawl_log.add_activity(self.job.pk, self._activity, self.now)
        self._activity.clear()

    def _watch(self, row: models.Model) -> None:
        self._rows.append((row, _values(row)))


def _values(row: models.Model) -> dict[str, Any]:
    values = {field.attname: getattr(row, field.attname) for field in row._meta.concrete_fields}
    return {k: deepcopy(v) if isinstance(v, list | dict) else v for k, v in values.items()}


@prepared.instances
def _locked_job(job_id: int) -> models.QuerySet[Job]:
    return Job.objects.select_for_update(no_key=True).filter(pk=job_id)


@prepared.instances
def _crawl(crawl_id: int) -> models.QuerySet[Crawl]:
    return Crawl.objects.filter(pk=crawl_id)


@contextmanager
def working_on(job_id: int, now: datetime) -> Iterator[UnitOfWork]:
    """Locks the job for one transaction. Raises Job.DoesNotExist if it has been deleted."""
    with transaction.atomic():
        if (job := next(iter(_locked_job(job_id)), None)) is None:
            raise Job.DoesNotExist
        if job.crawl_id:
            (job.crawl,) = _crawl(job.crawl_id)
        work = UnitOfWork(job, now)
        yield work
        work.flush()


@contextmanager
def changing(job_id: int, now: datetime) -> Iterator[UnitOfWork]:
    """Like `working_on`, for a person's action. Raises NotNow if the job is being deleted."""
    with working_on(job_id, now) as work:
        if work.job.state == JobState.DELETING:
            raise NotNow("The source is being deleted.")
        yield work
