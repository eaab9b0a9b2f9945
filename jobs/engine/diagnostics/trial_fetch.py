"""“Fetch now”, and the trial of a new source's first pages.

Both fetch, extract and judge as a crawl does. They show the outcome, and save no document.
"""

import time
from dataclasses import dataclass, field, replace

from jobs.connectors.trace import Trace
from jobs.engine.diagnostics.interactive_fetch import visiting
from jobs.engine.diagnostics.rendering_report import RenderingReport, report_of
from jobs.engine.documents.listings import KINDS
from jobs.engine.judging.batch_judging import judge_alone
from jobs.models import Document
from jobs.policy.access.rules import AccessRule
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
from jobs.store.trimming import UNTRIMMED, Trimming

PAGES = 5
_TRIAL_SECONDS = 15
_RESTRICTED = "Its permissions have changed since the last crawl, and you may no longer open it."


@dataclass
class FetchReport(Trace):
    """`works`: the document would be indexed. `links`: each with the scope's verdict on it.

    `rule`: who may open it. `problem`: what a listing says of the entries that it left out.
    """

    address: str = ""
    works: bool = False
    verdict: str = ""
    page: Page | None = None
    links: list[tuple[str, Verdict]] = field(default_factory=list)
    link_kind: LinkKind = LinkKind.LINK
    rendering: RenderingReport | None = None
    rule: AccessRule | None = None
    is_listing: bool = False
    problem: str = ""

    @property
    def followed(self) -> list[str]:
        return [address for address, verdict in self.links if verdict.action != Action.EXCLUDE]


def fetch_now(
    profile: Profile,
    address: str,
    stored: Document | None = None,
    visible: Trimming = UNTRIMMED,
    job_id: int | None = None,
) -> FetchReport:
    """Fetches one address. The judge compares the result with `stored`, the job's document.

    For a source that follows no links, pass only a start address or one that a listing has named.
    Unless the reader sees all of the job, pass only a `stored` document that they see.
    `job_id` is None for a source that is not saved.
    """
    report = FetchReport(address=address)
    try:
        with visiting(address, profile) as visit:
            result = visit.read(visit.pipeline(profile, report), address).result
    except NotNow as error:
        report.verdict = str(error)
        if stored and not visible.sees_all_of(stored.job_id):
            return FetchReport(
                address=address, verdict=visible.of_document(stored.job_id, str(error))
            )
        report.rendering = report_of(report.browser, None, address, profile, stored, job_id)
        return report
    _describe(report, result, profile)
    report.rendering = report_of(report.browser, result, address, profile, stored, job_id)
    if stored and (failure := judge_alone(stored, result, db_clock.now())):
        report.works, report.links = False, []
        report.verdict = f"A crawl would count this as a failure. {failure.reason}"
    if stored and not visible.sees_all_of(stored.job_id):
        return _trimmed(report, result, stored.job_id, visible)
    return report


def _trimmed(report: FetchReport, result: Result, job_id: int, visible: Trimming) -> FetchReport:
    """Judges by the rules that were just read, since the stored ones may be out of date."""

    def passes(rule: AccessRule | None) -> bool:
        return job_id in visible.whole_jobs or bool(rule and rule.admits(visible.reader.identities))

    hidden = visible.hidden_among(job_id, [address for address, _ in report.links])
    if isinstance(result, Read):
        if not passes(result.rule):
            return FetchReport(address=report.address, verdict=_RESTRICTED)
        entries = result.page.listing.entries if result.page.listing else []
        hidden |= {entry.address for entry in entries if not passes(entry.rule)}
    page = report.page
    if page and visible.names_hidden(job_id, page.canonical or ""):
        page = replace(page, canonical=None)
    # The requests, headers, problems and screenshot are left out. They may hold a part of an
    # address, which says nothing of whose it is.
    if shown := report.rendering:
        texts = (shown.plain, shown.rendered) if isinstance(result, Read) else ()
        shown = RenderingReport(shown.in_a_crawl, shown.outcome, *texts)
    return FetchReport(
        address=report.address,
        works=report.works,
        verdict=visible.of_document(job_id, report.verdict),
        page=page,
        links=[link for link in report.links if link[0] not in hidden],
        rendering=shown,
    )


def trial(profile: Profile, starts: list[str]) -> list[FetchReport]:
    """Fetches a source's first few pages, breadth first, within the scope and hop limits."""
    scope, deadline = profile.scope, time.monotonic() + _TRIAL_SECONDS
    if profile.traits.has_inventory:
        return _of_inventory(profile, starts, deadline)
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


def _of_inventory(profile: Profile, starts: list[str], deadline: float) -> list[FetchReport]:
    """Depth first, since only documents count here, and folders and shards merely lead to them."""
    line = [(start, START) for start in starts[:PAGES]]
    reports, documents = list[FetchReport](), 0
    while line and documents < PAGES and time.monotonic() < deadline:
        address, distances = line.pop(0)
        if not profile.hop_limits.admit(distances):
            continue
        reports.append(report := fetch_now(profile, address))
        documents += not report.is_listing
        # Shorter addresses first, so that the ids 1, 2 and 3 come before 10 and 100.
        links = sorted(report.followed, key=lambda link: (link.endswith("/"), len(link)))
        line[:0] = [(link, distances.across(report.link_kind, False)) for link in links[:PAGES]]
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
            report.is_listing, report.problem = True, listing.problem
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
    report.rule = result.rule if isinstance(result, Read) else None
    if report.rule and report.rule.problem:
        report.verdict += f" {report.rule.problem}"
    report.links = [(link, profile.scope.judge(link)) for link in links]
