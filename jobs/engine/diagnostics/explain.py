"""Explain: why an address is or is not in the index, step by step with a verdict for each."""

from datetime import datetime
from typing import NamedTuple

from jobs.engine.core import address_lookup
from jobs.engine.core.profiles import profile_of
from jobs.engine.diagnostics.explain_steps import (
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


class Explanation(NamedTuple):
    job: Job
    address: str
    document: Document | None
    steps: list[ExplainStep]
    path: list[Hop]

    @property
    def is_indexed(self) -> bool:
        return bool(self.document and self.document.indexed)

    @property
    def can_be_fetched(self) -> bool:
        """Whether “Fetch now” may read the address.

        A file is read only if a listing has named it, since a typed path might leave the folder.
        Only a kind with a login keeps its secrets from the servers that the source does not name.
        """
        traits, scope = self.job.source.traits, profile_of(self.job).scope
        is_safe = traits.follows_links and (traits.has_login or scope.names(self.address))
        if not (is_safe and is_of_kind(self.address, self.job)):
            return bool(self.document and self.document.in_scope)
        return not scope.acts(scope.without_act(self.address))

    @property
    def obstacle(self) -> ExplainStep | None:
        found = (s for verdict in (REFUSED, WAITS) for s in self.steps if s.verdict == verdict)
        return next(found, None)

    @property
    def summary(self) -> str:
        why = self.obstacle.text if self.obstacle else ""
        if self.is_indexed:
            return f"It is indexed. But: {why}" if why else "It is indexed."
        return f"It is not indexed. {why}".strip()


def explain(address: str, source_id: int | None, now: datetime) -> list[Explanation]:
    """Explains the address for each source concerned, or for one. Indexed ones come first."""
    found = []
    for place in address_lookup.find(address, source_id):
        document = place.document
        path = link_reports.shortest_path(document) if document and document.distances else []
        found.append(Explanation(*place, list(StepFinder(place, now).steps()), path))
    return sorted(
        found, key=lambda one: (not one.is_indexed, not (one.document and one.document.in_scope))
    )


def why_unknown(address: str) -> str:
    """The explanation for an address that belongs to no source."""
    if not server_of(address):
        return (
            "It reads as a file’s path, and no source holds that. "
            "For a web page, begin with its server, or choose its source."
        )
    return "No content source starts on its server, and no crawled page links to it."
