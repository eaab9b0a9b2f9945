"""Trimming the console: the rows and the sentences that one reader may be shown.

Pass each list of rows through `rows`, before it is filtered or paged. Pass each stored sentence
through one of the methods for texts, since it may name a document. What cannot be decided is
withheld.
"""

import re
from collections.abc import Collection, Iterable
from functools import cached_property
from typing import Any, TypeVar

from django.db.models import Exists, Model, OuterRef, Q, QuerySet
from django.db.models.functions import Left

from jobs.models import (
    ContentSource,
    CrawledProperty,
    CrawlRule,
    Delivery,
    Difference,
    Document,
    DocumentText,
    Job,
    Link,
    LogEntry,
    Output,
    SearchEntry,
    SitePart,
)
from jobs.models.crawl import Outcome
from jobs.models.output import BUILT_IN, Restricted
from jobs.policy.access.audience import Audience, SourceAudience
from jobs.policy.access.identities import ADMINISTRATOR, Reader
from jobs.policy.access.rules import REFUSED
from jobs.policy.addresses.identity import Identity
from jobs.policy.common.job_states import JobState
from jobs.store.visibility import Visibility, audiences

NOT_SHOWN = "(not shown)"
WITHHELD = "Only an administrator is shown why, since that may name a restricted document."
# A stored address is escaped, so it has no spaces. A sentence may put signs after it.
_ADDRESS = re.compile(r"[a-z][a-z0-9+.-]*://\S+|regex:\^[a-z][a-z0-9+\\.-]*:\S+")
_AFTER_AN_ADDRESS = re.compile(r"\$?[)”>]?[.,:;]?$")
# The patterns that `engine.manage.exclusion` writes, each for one document.
_EXCLUSION = re.compile(r"[a-z][a-z0-9+.-]*://[^\s*]+\$|regex:\^[a-z][a-z0-9+\\.-]*:\S+")
_NO_ROW = Q(pk__in=[])

M = TypeVar("M", bound=Model)


class Trimming(Visibility):
    """Make one for each request."""

    @cached_property
    def open_jobs(self) -> frozenset[int]:
        """The jobs that have no document that is hidden from the reader."""
        has_refused = Exists(refused(OuterRef("pk")))
        found = Job.objects.filter(~has_refused, id__among=self.whole_jobs)
        return frozenset(found.values_list("id", flat=True))

    def sees_all_of(self, job_id: int) -> bool:
        return self.reader.sees_everything or job_id in self.open_jobs

    @property
    def sees_all_jobs(self) -> bool:
        return self.reader.sees_everything or self.open_jobs >= self._audiences.keys()

    def sees_all_of_kind(self, kind: str) -> bool:
        of_kind = (pk for pk, source in self._sources.items() if source.kind == kind)
        return self.reader.sees_everything or self.open_jobs.issuperset(of_kind)

    def sees_answers_of(self, output_id: int) -> bool:
        return self.reader.sees_everything or output_id in self._open_outputs

    def sees(self, document: Document) -> bool:
        return self.allows(document.job_id, document.rule_id)

    def job_of(self, source_id: int | None) -> int:
        """The id of a source's job, or 0 if the source has been deleted."""
        return next((pk for pk, source in self._sources.items() if source.pk == source_id), 0)

    # Rows

    def rows(self, found: QuerySet[M, Any], job_id: int | None = None) -> QuerySet[M, Any]:
        """Those that the reader may see. If all are of one job, `job_id` makes the query faster."""
        # The log outlives its documents, so it may name a hidden one of a job that has none now.
        is_open = job_id is not None and found.model is not LogEntry and self.sees_all_of(job_id)
        if self.reader.sees_everything or is_open:
            return found
        return found.filter(_CONDITIONS[found.model](self, job_id))

    def _documents(self, job_id: int | None, relation: str = "") -> Q:
        if job_id is None:
            return self.condition(relation)
        rule = f"{relation}__rule_id".lstrip("_")
        if job_id in self.ruled_jobs:
            return Q((f"{rule}__among", self.rule_ids))
        return ~Q((rule, REFUSED)) if job_id in self.whole_jobs else _NO_ROW

    def _links(self, job_id: int | None) -> Q:
        return self._documents(job_id, "parent") & self._documents(job_id, "child")

    def _log_entries(self, job_id: int | None) -> Q:
        """The reader must pass both the rule that the document had then, and the one it has now.

        Where each document has its own rule, and the document is forgotten, only the entry of its
        removal holds its last rule. An entry without a key is older than access rules.
        """
        document = Document.objects.filter(job=OuterRef("job"), key=OuterRef("key"))
        is_last_rule = Q(outcome=Outcome.REMOVED) | Q(job_id__among=self.whole_jobs)
        is_forgotten = Q(is_last_rule, ~Exists(document), key__isnull=False)
        passes_now = Q(Exists(document.filter(self._documents(job_id)))) | is_forgotten
        return self._documents(job_id) & (Q(job_id__among=self.open_jobs) | passes_now)

    def _deliveries(self, job_id: int | None) -> Q:
        """A removal has no document to judge by, and the output's answer to it may name one."""
        is_removal = Q(document=None, output_id__among=self._open_outputs)
        return self._documents(job_id, "document") | is_removal

    def _differences(self, job_id: int | None) -> Q:
        """An extra or a foreign document has no delivery, so nothing says who may open it."""
        own = Left(OuterRef("key"), 32)  # a passage's id begins with its document's
        delivery = Delivery.objects.filter(output=OuterRef("audit__output"), key=own)
        return Q(Exists(delivery.filter(self._documents(job_id, "document"))))

    def _crawl_rules(self, job_id: int | None) -> Q:
        exclusions = CrawlRule.objects.filter(pattern__regex=f"^({_EXCLUSION.pattern})$")
        exclusions = exclusions.filter(source__job=job_id) if job_id else exclusions
        found = exclusions.values_list("id", "source__job", "pattern")
        return ~Q(id__among=[pk for pk, job, text in found if self.names_hidden(job, text)])

    def sources_with_hits(self) -> QuerySet[ContentSource]:
        """The sources in which the reader may find something with the built-in search."""
        entries = SearchEntry.objects.filter(job_id=OuterRef("job"))
        whole = Q(Exists(entries.exclude(rule_id=REFUSED)), job__id__among=self.whole_jobs)
        ruled = Q(job__id__among=self.ruled_jobs) & Exists(
            entries.filter(rule_id__among=self.rule_ids)
        )
        return ContentSource.objects.filter(whole | ruled)

    # Texts

    def names_hidden(self, job_id: int, text: str) -> bool:
        """Whether the text holds an address that may be that of a hidden document of the job."""
        return self._first_hidden(job_id, text) is not None

    def of_document(self, job_id: int, text: str) -> str:
        """A sentence about a document that the reader sees, cut where it names a hidden one."""
        start = self._first_hidden(job_id, text)
        return text if start is None else text[:start] + NOT_SHOWN

    def of_job(self, job_id: int, text: str) -> str:
        """A sentence about a job, such as a crawl's problem, which may quote any document."""
        is_in_audience = self.reader.sees_everything or job_id in self.whole_jobs
        is_shown = not text or (is_in_audience and not self.names_hidden(job_id, text))
        return text if is_shown else WITHHELD

    def of_output(self, output_id: int, text: str) -> str:
        """An output's error. It quotes the output's answer, which may quote any document."""
        return text if not text or self.sees_answers_of(output_id) else WITHHELD

    def of_rules(self, job_id: int, text: str) -> str:
        """Crawl rules in words, less the patterns by which hidden documents were excluded."""
        return _EXCLUSION.sub(
            lambda found: NOT_SHOWN if self.names_hidden(job_id, found[0]) else found[0], text
        )

    def hidden_among(self, job_id: int, addresses: Collection[str]) -> set[str]:
        """The addresses that are, or may be, those of hidden documents of the job."""
        if self.sees_all_of(job_id) or not addresses:
            return set()
        if job_id not in self.whole_jobs | self.ruled_jobs:
            return set(addresses)
        keys = {address: self._identity(job_id).key(address) for address in addresses}
        if job_id in self.whole_jobs:
            return {address for address, key in keys.items() if key in self._refused_keys(job_id)}
        known = self.rows(Document.objects.filter(job=job_id, key__among=keys.values()), job_id)
        shown = set(known.values_list("key", flat=True))
        return {address for address, key in keys.items() if key not in shown}

    def _first_hidden(self, job_id: int, text: str) -> int | None:
        if self.sees_all_of(job_id):
            return None
        for found in _ADDRESS.finditer(text):
            # Only in a job of which nearly all is shown does an unknown address count as shown.
            bare = _AFTER_AN_ADDRESS.sub("", found[0])
            readings = _with_endings(bare, found[0]) if job_id in self.whole_jobs else [bare]
            if found[0].startswith("regex:") or self.hidden_among(job_id, list(readings)):
                return found.start()
        return None

    @cached_property
    def _open_outputs(self) -> frozenset[int]:
        """The living outputs that cannot have been sent a hidden document.

        One that gets only public documents may have got one that has been restricted since.
        """
        closed = Job.outputs.through.objects.exclude(job_id__among=self.open_jobs)
        takes_restricted = Q(restricted__in=[Restricted.FILTERED, Restricted.UNFILTERED])
        found = Output.objects.filter(Q(kind=BUILT_IN) | ~takes_restricted, deleting=False)
        return frozenset(found.exclude(pk__in=closed.values("output")).values_list("id", flat=True))

    @cached_property
    def _sources(self) -> dict[int, ContentSource]:
        """By job id."""
        sources = ContentSource.objects.select_related("job").filter(job__isnull=False)
        found = sources.only(
            "kind", "dropped_parameters", "ignore_path_case", "needless_parts", "job__id"
        )
        return {source.job.pk: source for source in found}

    def _identity(self, job_id: int) -> Identity:
        source = self._sources.get(job_id)
        return source.identity if source else Identity()

    @cached_property
    def _refused_by_job(self) -> dict[int, frozenset[int]]:
        return {}

    def _refused_keys(self, job_id: int) -> frozenset[int]:
        if job_id not in self._refused_by_job:
            # A stored sentence may name a document by the address that it had before a move.
            rows = refused(job_id).values_list("key", "former_key", "pinned_key")
            self._refused_by_job[job_id] = frozenset(key for row in rows for key in row if key)
        return self._refused_by_job[job_id]


class PublicTrimming(Trimming):
    """For a visitor, to whom only the sources exist whose audience is everyone.

    A file that every account can open is for those who have an account, so it is not among them.
    """

    def __init__(self) -> None:
        super().__init__(Reader())

    @cached_property
    def _audiences(self) -> dict[int, SourceAudience]:
        return {pk: one for pk, one in audiences().items() if one.kind == Audience.EVERYONE}

    def sources(self) -> QuerySet[ContentSource]:
        public = ContentSource.objects.filter(job__id__among=self.whole_jobs)
        return public.exclude(job__state=JobState.DELETING)


_CONDITIONS: dict[type[Model], Any] = {
    Document: Trimming._documents,
    DocumentText: lambda trimming, job_id: trimming._documents(job_id, "document"),
    Link: Trimming._links,
    LogEntry: Trimming._log_entries,
    Delivery: Trimming._deliveries,
    Difference: Trimming._differences,
    CrawlRule: Trimming._crawl_rules,
    # Nothing says which document a sample, or even a property's name, came from.
    CrawledProperty: lambda trimming, job_id: Q(job_id__among=trimming.open_jobs),
    # A part's folder may be that of hidden documents alone.
    SitePart: lambda trimming, job_id: Q(job_id__among=trimming.open_jobs),
}
TRIMMED_MODELS = frozenset(_CONDITIONS)
UNTRIMMED = Trimming(ADMINISTRATOR)


def refused(job: Any) -> QuerySet[Document]:
    return Document.objects.filter(job=job, rule_id=REFUSED)


def _with_endings(bare: str, whole: str) -> Iterable[str]:
    """The address itself may end in some of the signs that follow it."""
    return (whole[:end] for end in range(len(bare), len(whole) + 1))
