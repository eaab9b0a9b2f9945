"""Judging each answer with `policy.judging.judge` while its batch is saved."""

from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import datetime

from django.conf import settings
from django.db.models import F

from jobs.connectors import connector_of
from jobs.engine.core.profiles import profile_of
from jobs.engine.core.unit_of_work import UnitOfWork
from jobs.engine.documents import replaced_versions
from jobs.engine.judging import failure_groups
from jobs.engine.judging.sweep_judging import is_a_broken_hub
from jobs.models import Document, FailureGroup, Job, ReplacedVersion
from jobs.policy.content.results import (
    EXTRACTION,
    Absent,
    Answer,
    Failed,
    Page,
    Read,
    Redirected,
    Result,
    Validators,
)
from jobs.policy.judging import judge, text_comparison
from jobs.policy.judging.judge import (
    Case,
    Confirmed,
    FailureCause,
    StoredDocument,
    SuspectedFailure,
)
from jobs.policy.judging.text_comparison import TextChange
from jobs.policy.profile import Profile
from jobs.store import documents, links

_MOST_COMPARED = 200
_MOST_GROUPS = 50


class _Evidence:
    """What is stored about some documents and their source, as the judge wants it."""

    def __init__(
        self, job: Job, profile: Profile, found: Sequence[Document], results: Mapping[int, Result]
    ) -> None:
        self._connector = connector_of(profile)
        self.texts = documents.read_texts([d.pk for d in found if _may_differ(d, results[d.pk])])
        groups = job.failure_groups.order_by("accepted", "-id")
        shared = [
            g.as_group() for g in groups.filter(cause__in=judge.SHARED_ANSWERS)[:_MOST_GROUPS]
        ]
        self._groups = {group.id: group for group in shared}
        if others := {d.failure_group_id for d in found} - {None, *self._groups}:
            self._groups |= {row.pk: row.as_group() for row in groups.filter(id__among=others)}
        self.source = judge.SourceFacts(
            job.indexed,
            shared,
            profile.reading.file_types,
            settings.LIMITS.redirects_in_a_row,
            profile.scope.identity.key,
        )

    def case(self, document: Document, result: Result) -> Case:
        known = self._known(document, result)
        return Case(known, result, self._connector.suspect(known, result))

    def _known(self, document: Document, result: Result) -> StoredDocument:
        page = self.texts.get(document.pk)
        version = replaced_versions.said_by(page)
        if page and page.extraction < EXTRACTION and isinstance(result, Read):
            version = version.without_clutter(result.page.text, result.page.whole_text)
        return StoredDocument(
            address=document.address,
            answer=Answer(document.answer),
            version=version,
            was_closed=page is not None and page.is_closed,
            file_type=str(page.properties.get("type", "")) if page else "",
            fingerprint=document.fingerprint,
            points_to=document.points_to,
            validators=Validators(document.etag, document.last_modified),
            is_start=document.is_start,
            redirects_in_a_row=document.redirects_in_a_row,
            group=self._groups.get(document.failure_group_id or 0),
            doubted_since=document.doubted_since,
        )


def judge_alone(document: Document, result: Result, now: datetime) -> SuspectedFailure | None:
    """The failure that a crawl would take this result for, if any. It writes nothing."""
    job = document.job
    evidence = _Evidence(job, profile_of(job), [document], {document.pk: result})
    verdict = judge.judge(evidence.case(document, result), evidence.source, now)
    return verdict if isinstance(verdict, SuspectedFailure) else None


class BatchJudge:
    """Judges each answer of a batch before it is applied, then compares the answers afterwards."""

    def __init__(
        self, work: UnitOfWork, found: Sequence[Document], results: Mapping[int, Result]
    ) -> None:
        self._work = work
        self._evidence = _Evidence(work.job, work.profile, found, results)
        self._group_ids: dict[int, int] = {}
        self._open_groups: dict[FailureCause, int] = {}
        self._joined: Counter[int] = Counter()
        self._replaced: dict[int, ReplacedVersion] = {}
        self._changes: dict[int, TextChange] = {}

    def failure(self, document: Document, result: Result) -> Failed | None:
        """The failure that the answer is, if it is one."""
        case = self._evidence.case(document, result)
        match judge.judge(case, self._evidence.source, self._work.now):
            case SuspectedFailure(cause, reason) if cause in judge.UNGROUPED:
                return Failed(reason, final=cause != FailureCause.MISSING)
            case SuspectedFailure(_, reason, group) as suspicion:
                pk = self._group_ids[document.pk] = (
                    group.id if group else self._open(suspicion, case)
                )
                self._joined[pk] += document.failure_group_id != pk
                return Failed(reason, final=True, cause=suspicion.error_cause)
            case Confirmed(group):
                document.failure_group_id = group.id  # until the answer is recorded
                if isinstance(result, Read) and not group.accepted:
                    self._replaced[document.pk] = replaced_versions.version_of(
                        document, self._work.now, replaced_by=0, confirmed_group=group.id
                    )
            case None:
                if isinstance(result, Redirected):
                    document.failure_group_id = document.doubted_since = None
                self._note_change(document, case)
        return None

    def group_id(self, document: Document) -> int | None:
        return self._group_ids.get(document.pk)

    def _open(self, suspicion: SuspectedFailure, case: Case) -> int:
        """The id of the unaccepted failure group with this cause, which is created if need be."""
        if (cause := suspicion.cause) not in self._open_groups:
            group = self._work.job.failure_groups.filter(cause=cause, accepted=False).first()
            group = group or failure_groups.begin(self._work, cause, suspicion.reason, case.change)
            self._open_groups[cause] = group.pk
        return self._open_groups[cause]

    def _note_change(self, document: Document, case: Case) -> None:
        result = case.result
        if not (isinstance(result, Read) and _may_differ(document, result)):
            return
        page = result.page
        if page.noindex or page.listing or page.obstacle or page.is_exact or case.is_a_scan:
            return
        change = case.change
        may_be_a_hub = self._work.profile.traits.follows_links and change.loses_title_and_text
        if change.may_be_an_error or may_be_a_hub:
            self._changes[document.pk] = change
            self._replaced[document.pk] = replaced_versions.version_of(
                document, self._work.now, replaced_by=change.key, awaits_sweep=may_be_a_hub
            )

    @property
    def stored_texts(self) -> Mapping[int, Page]:
        """By document id, the texts that the batch's results may replace."""
        return self._evidence.texts

    def keep_replaced_versions(self) -> None:
        """Stores the versions that the batch replaces. Call it before its links are written."""
        links.unpack(self._replaced)
        held = links.counts([pk for pk, version in self._replaced.items() if version.awaits_sweep])
        newest_link = links.newest_id() if self._replaced else 0
        for pk, version in self._replaced.items():
            version.links, version.newest_link = held[pk], newest_link
            version.awaits_sweep = held[pk] > 0 or version.confirmed_group is not None
        replaced_versions.keep(list(self._replaced.values()), self._evidence.texts)
        for pk, count in (+self._joined).items():
            FailureGroup.objects.filter(pk=pk).update(size=F("size") + count)

    def review(self) -> None:
        """Compares the answers. Call it after texts and links are written, and before the flush."""
        self._withhold_until_the_sweep()
        self._undo_alike_answers()

    def _withhold_until_the_sweep(self) -> None:
        """Keeps from the outputs the answers that only the sweep can judge.

        Only the sweep can tell whether a hub's links have moved to another page, or whether a
        confirmed failure group has grown.
        """
        suspects = {pk: version for pk, version in self._replaced.items() if version.links}
        losing = links.counts(suspects, lost_since=self._work.now)
        waiting = [pk for pk in losing if is_a_broken_hub(self._work, suspects[pk])]
        waiting += [pk for pk, version in self._replaced.items() if version.confirmed_group]
        if waiting:
            self._work.withhold([pk for pk in waiting if self._replaced[pk].indexed])
            ReplacedVersion.objects.filter(document__among=waiting).update(withheld=True)

    def _undo_alike_answers(self) -> None:
        changes = {pk: change for pk, change in self._changes.items() if change.may_be_an_error}
        if not any(change.before.text for change in changes.values()):
            return
        work = self._work
        work.flush()
        kept = replaced_versions.of_texts(work.job.pk)
        before = kept.exclude(document__among=self._changes)
        same_key = before.filter(replaced_by__among={change.key for change in changes.values()})
        earlier = [
            *same_key[:_MOST_COMPARED],
            *before.order_by("-replaced_at")[: text_comparison.NEIGHBOURS],
        ]
        earlier_changes = replaced_versions.changes_of(earlier)
        changes, found = earlier_changes | changes, list(changes.values())
        for sample in text_comparison.group_samples(list(earlier_changes.values()), found):
            reason = judge.group_reason(FailureCause.ALIKE, sample.after.title, "")
            group = failure_groups.begin(work, FailureCause.ALIKE, reason, sample)
            alike = [pk for pk, change in changes.items() if text_comparison.joins(change, sample)]
            replaced_versions.undo(work, list(kept.filter(document__among=alike)), group)


def _may_differ(document: Document, result: Result) -> bool:
    """Whether the result may differ from the document's earlier answer, so must be compared."""
    if document.answer == Answer.NONE:
        return False
    if isinstance(result, Read):
        return result.page.fingerprint != document.fingerprint
    return isinstance(result, Absent) and result.answer == Answer.OTHER_TYPE
