"""Explain: why an address is or is not in the index, step by step with a verdict for each."""

from datetime import datetime
from typing import NamedTuple

from jobs.engine.core import address_lookup
from jobs.engine.core.profiles import profile_of
from jobs.engine.diagnostics.explain_steps import (
    INFO,
    REFUSED,
    WAITS,
    ExplainStep,
    StepFinder,
    is_of_kind,
)
from jobs.models import Document, Job
from jobs.policy.addresses.urls import server_of
from jobs.store import link_reports
from jobs.store.link_reports import Hop
from jobs.store.trimming import UNTRIMMED, Trimming

MAY_BE_RESTRICTED = (
    "No document that you may open has this address. It may be unknown to the crawl, or restricted."
)
_WITHHELD = ExplainStep("Access", INFO, "An administrator can tell which, and why.")


class Explanation(NamedTuple):
    """`is_withheld`: the reader is not told whether the job has a document at the address.

    `may_fetch_any`: the reader may have an address fetched that the crawl has not taken in.
    """

    job: Job
    address: str
    document: Document | None
    steps: list[ExplainStep]
    path: list[Hop]
    is_withheld: bool = False
    may_fetch_any: bool = True

    @property
    def is_indexed(self) -> bool:
        return bool(self.document and self.document.indexed)

    @property
    def can_be_fetched(self) -> bool:
        """Whether “Fetch now” may read the address.

        A file is read only if a listing has named it, since a typed path might leave the folder.
        Only a kind with a login keeps its secrets from the servers that the source does not name.
        """
        if self.is_withheld:
            return False
        is_taken_in = bool(self.document and self.document.in_scope)
        if not (self.may_fetch_any or is_taken_in):
            return False
        traits, scope = self.job.source.traits, profile_of(self.job).scope
        is_safe = traits.follows_links and (traits.has_login or scope.names(self.address))
        if not (is_safe and is_of_kind(self.address, self.job)):
            return is_taken_in
        return not scope.acts(scope.without_act(self.address))

    @property
    def obstacle(self) -> ExplainStep | None:
        found = (s for verdict in (REFUSED, WAITS) for s in self.steps if s.verdict == verdict)
        return next(found, None)

    @property
    def summary(self) -> str:
        if self.is_withheld:
            return MAY_BE_RESTRICTED
        why = self.obstacle.text if self.obstacle else ""
        if self.is_indexed:
            return f"It is indexed. But: {why}" if why else "It is indexed."
        return f"It is not indexed. {why}".strip()


def explain(
    address: str, source_id: int | None, now: datetime, visible: Trimming = UNTRIMMED
) -> list[Explanation]:
    """Explains the address for each source concerned, or for one. Indexed ones come first."""
    found = []
    for place in address_lookup.find(address, source_id, visible):
        if (document := place.document) is None and not visible.sees_all_of(place.job.pk):
            found.append(Explanation(*place, [_WITHHELD], [], is_withheld=True))
            continue
        is_reached = document and document.distances
        path = link_reports.shortest_path(visible, document) if document and is_reached else []
        steps = list(StepFinder(place, now, visible).steps())
        found.append(Explanation(*place, steps, path, False, _may_fetch_any(visible, place.job)))
    return sorted(
        found, key=lambda one: (not one.is_indexed, not (one.document and one.document.in_scope))
    )


def _may_fetch_any(visible: Trimming, job: Job) -> bool:
    """Credentials may open more than is indexed, and an address may be another source's."""
    if job.source.has_credentials:
        return visible.reader.sees_everything
    return visible.sees_all_of_kind(job.source.kind)


def why_unknown(address: str, visible: Trimming = UNTRIMMED) -> str:
    """The explanation for an address that belongs to no source."""
    if not visible.sees_all_jobs:
        return MAY_BE_RESTRICTED
    if not server_of(address):
        return (
            "It reads as a file’s path, and no source holds that. "
            "For a web page, begin with its server, or choose its source."
        )
    return "No content source starts on its server, and no crawled page links to it."
