"""“Fetch now”, and the trial of a new source's first pages. No document is saved."""

import asyncio
import time
from dataclasses import dataclass, field
from functools import partial

from django.conf import settings

from jobs.connectors.folder import files
from jobs.connectors.web import responses
from jobs.engine.diagnostics import connection_test
from jobs.engine.diagnostics.connection_test import ConnectionTest
from jobs.engine.diagnostics.interactive_fetch import Visit, run_interactively
from jobs.engine.documents.listings import KINDS
from jobs.extract.extractor import Extractor
from jobs.policy.addresses.urls import origin_of, server_of
from jobs.policy.common.job_states import NotNow
from jobs.policy.content.listing import Listing
from jobs.policy.content.results import (
    Absent,
    Download,
    Failed,
    Page,
    Read,
    Redirected,
    Result,
    Validators,
)
from jobs.policy.politeness.robots import Robots, must_read
from jobs.policy.profile import Profile
from jobs.policy.scope.crawl_rules import Action, Verdict
from jobs.policy.scope.hops import START, Distances, LinkKind
from jobs.store import db_clock

PAGES = 5
_TRIAL_SECONDS = 15


@dataclass
class Fetched(ConnectionTest):
    """`works`: it would be indexed. `links`: each with what the scope says of it."""

    address: str = ""
    page: Page | None = None
    links: list[tuple[str, Verdict]] = field(default_factory=list)
    link_kind: LinkKind = LinkKind.LINK

    @property
    def followed(self) -> list[str]:
        return [address for address, verdict in self.links if verdict.action != Action.EXCLUDE]


def fetch_now(profile: Profile, address: str) -> Fetched:
    """Of a folder source, give only a start address or what a listing has named."""
    fetched = Fetched(address=address)
    try:
        if profile.folder:
            asyncio.run(_read_file(fetched, profile))
        else:
            run_interactively(origin_of(address), profile, partial(_read_page, fetched))
    except NotNow as error:
        fetched.verdict = str(error)
    return fetched


def trial(profile: Profile, starts: list[str]) -> list[Fetched]:
    """Breadth first, within the scope and the hop limits."""
    scope, deadline = profile.scope, time.monotonic() + _TRIAL_SECONDS
    line: dict[str, Distances] = dict.fromkeys(starts[:PAGES], START)
    seen, found = set(), list[Fetched]()
    while line and len(found) < PAGES and time.monotonic() < deadline:
        distances = line.pop(address := next(iter(line)))
        if (key := scope.identity.key(address)) in seen or not profile.hop_limits.admit(distances):
            continue
        seen.add(key)
        if (verdict := scope.judge(address)).action == Action.EXCLUDE:
            found.append(Fetched(address=address, verdict=verdict.reason))
            continue
        found.append(fetched := fetch_now(profile, address))
        for link in fetched.followed[: 2 * PAGES]:
            is_elsewhere = server_of(link) != server_of(address)
            line.setdefault(link, distances.across(fetched.link_kind, is_elsewhere))
    return found


async def _read_page(fetched: Fetched, visit: Visit) -> None:
    profile, host = visit.client.profile, visit.host
    if profile.obey_robots_txt:
        is_due = must_read(host.robots_read_at, None, db_clock.now())
        if is_due and (failure := await connection_test.read_robots(visit)):
            raise NotNow(f"robots.txt could not be read. {failure.reason}")
        if not Robots(host.robots_txt).allows(fetched.address, profile.reading.token):
            raise NotNow("The site’s robots.txt forbids crawling it.")
    send = connection_test.noting(fetched, visit)
    answer = await responses.read_address(
        send, fetched.address, Validators(), profile, settings.LIMITS
    )
    await _judge(fetched, profile, answer)


async def _read_file(fetched: Fetched, profile: Profile) -> None:
    answer = await files.read_address(
        fetched.address, Validators(), profile.start_addresses, settings.HOME, settings.LIMITS
    )
    await _judge(fetched, profile, answer)


async def _judge(fetched: Fetched, profile: Profile, answer: Download | Result | Page) -> None:
    if isinstance(answer, Download):
        extractor = Extractor(settings.LIMITS, leaves_spare=False)
        try:
            answer = await extractor.extract(answer.content, profile.reading)
        finally:
            await extractor.close()
    links: list[str] = []
    match answer.page if isinstance(answer, Read) else answer:
        case Page(refresh=str(target)) | Redirected(target) if target != fetched.address:
            fetched.verdict, fetched.link_kind = f"It redirects to {target}", LinkKind.REDIRECT
            links = [target]
        case Page(listing=Listing() as listing):
            links = [entry.address for entry in listing.entries]
            fetched.verdict = f"{KINDS[listing.kind][2]}. It gives links, and is not indexed."
            fetched.link_kind = KINDS[listing.kind][1]
        case Page() as page:
            own = profile.scope.judge(fetched.address)
            objection = "It is marked noindex." if page.noindex else ""
            objection = page.obstacle.reason if page.obstacle else objection
            objection = objection or own.reason * (own.action != Action.INCLUDE)
            fetched.page, fetched.works, links = page, not objection, page.links
            fetched.verdict = objection or f"It can be indexed. {page.note}".strip()
        case Failed(reason) | Absent(reason=reason):
            fetched.verdict = reason
        case _:
            fetched.verdict = "It cannot be found."
    fetched.links = [(link, profile.scope.judge(link)) for link in links]
