"""“Fetch now”, and the trial of a new source's first pages.

Both fetch, extract and judge as a crawl does. They show the outcome, and save no document.
"""

import time
from dataclasses import dataclass, field

from jobs.connectors.trace import Trace
from jobs.engine.diagnostics.interactive_fetch import visiting
from jobs.engine.documents.listings import KINDS
from jobs.engine.judging.batch_judging import judge_alone
from jobs.models import Document
from jobs.policy.addresses.urls import server_of
from jobs.policy.common.job_states import NotNow
from jobs.policy.content.listing import Listing
from jobs.policy.content.results import (
    Absent,
    Answer,
    Failed,
    Missing,
    Page,
    Read,
    Redirected,
    Result,
)
from jobs.policy.profile import Profile
from jobs.policy.scope.crawl_rules import Action, Verdict
from jobs.policy.scope.hops import START, Distances, LinkKind
from jobs.store import db_clock

PAGES = 5
_TRIAL_SECONDS = 15


@dataclass
class FetchReport(Trace):
    """`works`: the document would be indexed. `links`: each with the scope's verdict on it."""

    address: str = ""
    works: bool = False
    verdict: str = ""
    page: Page | None = None
    links: list[tuple[str, Verdict]] = field(default_factory=list)
    link_kind: LinkKind = LinkKind.LINK

    @property
    def followed(self) -> list[str]:
        return [address for address, verdict in self.links if verdict.action != Action.EXCLUDE]


def fetch_now(profile: Profile, address: str, stored: Document | None = None) -> FetchReport:
    """Fetches one address. The judge compares the result with `stored`, the job's document.

    For a source that follows no links, pass only a start address or one that a listing has named.
    """
    report = FetchReport(address=address)
    try:
        with visiting(address, profile) as visit:
            result = visit.read(visit.pipeline(profile, report), address).result
    except NotNow as error:
        report.verdict = str(error)
        return report
    _describe(report, result, profile)
    if stored and (failure := judge_alone(stored, result, db_clock.now())):
        report.works, report.links = False, []
        report.verdict = f"A crawl would count this as a failure. {failure.reason}"
    return report


def trial(profile: Profile, starts: list[str]) -> list[FetchReport]:
    """Fetches a source's first few pages, breadth first, within the scope and hop limits."""
    scope, deadline = profile.scope, time.monotonic() + _TRIAL_SECONDS
    line: dict[str, Distances] = dict.fromkeys(starts[:PAGES], START)
    seen, reports = set(), list[FetchReport]()
    while line and len(reports) < PAGES and time.monotonic() < deadline:
        distances = line.pop(address := next(iter(line)))
        if (key := scope.identity.key(address)) in seen or not profile.hop_limits.admit(distances):
            continue
        seen.add(key)
        if (verdict := scope.judge(address)).action == Action.EXCLUDE:
            reports.append(FetchReport(address=address, verdict=verdict.reason))
            continue
        reports.append(report := fetch_now(profile, address))
        for link in report.followed[: 2 * PAGES]:
            is_elsewhere = server_of(link) != server_of(address)
            line.setdefault(link, distances.across(report.link_kind, is_elsewhere))
    return reports


def _describe(report: FetchReport, result: Result, profile: Profile) -> None:
    links: list[str] = []
    match result:
        case Redirected(target):
            report.verdict, report.link_kind = f"It redirects to {target}", LinkKind.REDIRECT
            links = [target]
        case Read(page=Page(listing=Listing() as listing)):
            _, report.link_kind, told = KINDS[listing.kind]
            report.verdict = f"{told}. It gives links, and is not indexed."
            links = [entry.address for entry in listing.entries]
        case Read(page=page):
            (answer, reason), scope = page.answer(), profile.scope.judge(report.address)
            report.page, links = page, page.links
            if answer != Answer.PAGE:
                report.verdict = reason
            elif scope.action != Action.INCLUDE:
                report.verdict = scope.reason
            else:
                report.works, report.verdict = True, f"It can be indexed. {reason}".strip()
        case Failed(reason) | Absent(reason=reason) | Missing(reason):
            report.verdict = reason
    report.links = [(link, profile.scope.judge(link)) for link in links]
