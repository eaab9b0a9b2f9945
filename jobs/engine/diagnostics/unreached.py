"""For Explain: why a crawl has not reached an address to which nothing in scope links."""

from collections.abc import Iterator
from typing import NamedTuple

from jobs.connectors import connector_of
from jobs.engine.core.address_lookup import AddressMatch
from jobs.models import Document
from jobs.policy.addresses.routes import routes_above
from jobs.policy.addresses.urls import origin_of, parent_of, path_of
from jobs.policy.content.results import Answer
from jobs.policy.profile import Profile
from jobs.policy.scope.crawl_rules import Action, CrawlSetting
from jobs.policy.scope.hops import Distances
from jobs.store import documents, link_reports
from jobs.store.trimming import Trimming

_MOST_RULES_NAMED = 3
_MOST_ABOVE = 30


class Hindrance(NamedTuple):
    """A reason, and the name of the source's setting that would remove it."""

    text: str
    setting: str = ""


def in_listings(place: AddressMatch, profile: Profile) -> Hindrance | None:
    """The first obstacle between the start folder and the address. Nothing is fetched."""
    way = _way_down(place.address, profile)
    known = {document.address: document for document in _known(place, profile, way[:-1])}
    for depth, address in enumerate(way):
        if found := _in_the_way(address, depth, known.get(address), profile):
            if address == place.address:
                return found
            told = f"It lies in {address} and that folder is not read. {found.text}"
            return found._replace(text=told)
    return None


def _way_down(address: str, profile: Profile) -> list[str]:
    """The folders from the nearest start folder down, and then the address. Empty if none."""
    way = [address]
    while way[-1] not in profile.start_addresses:
        if (parent := parent_of(way[-1])) == way[-1]:
            return []
        way.append(parent)
    return way[::-1]


def _in_the_way(
    address: str, depth: int, known: Document | None, profile: Profile
) -> Hindrance | None:
    if reason := connector_of(profile).why_left_out(address, profile.start_addresses):
        return Hindrance(reason)
    verdict = profile.scope.judge(address)
    if verdict.action == Action.EXCLUDE and address.endswith("/"):
        return Hindrance(verdict.reason, verdict.setting)
    if (refusal := Hindrance(*profile.hop_limits.refusal(Distances(depth, 0, 0)))).text:
        return refusal
    if known and (known.error or known.answer in (Answer.GONE, Answer.DISALLOWED)):
        return Hindrance(known.error or known.answer_reason)
    return None


def in_links(place: AddressMatch, profile: Profile, visible: Trimming) -> Hindrance | None:
    """A guess at what hides the address. The links on unread pages are unknown."""
    limits = profile.hop_limits
    for page, relation in _likely_holders(place, profile, visible):
        if page.verdict == Action.EXCLUDE:
            setting = profile.scope.judge(page.address).setting
        elif page.distances and not page.in_scope:
            setting = limits.refusal(page.distances)[1]
        elif page.answer == Answer.DISALLOWED or (page.error and not page.indexed):
            setting = ""
        else:
            continue
        told = f"The page {page.address} {relation}, but is not read. {page.reason(limits)}"
        return Hindrance(told, setting)
    if not (bounds := list(_bounds(profile))):
        return None
    named = "; ".join(bound.text for bound in bounds)
    told = f"A page that links to it may be out of scope, which would hide it. In force: {named}."
    return Hindrance(told, bounds[0].setting)


def _likely_holders(
    place: AddressMatch, profile: Profile, visible: Trimming
) -> Iterator[tuple[Document, str]]:
    """The pages that used to link to the address, then its parent paths, the nearest first."""
    if place.document:
        links = link_reports.links_into(visible, place.document, only_held=True)
        for link in links(None, _MOST_ABOVE):
            yield link.parent, "linked to it"
    origin, path = origin_of(place.address), path_of(place.address).removesuffix("/")
    folders = [path[:end] for end, sign in enumerate(path) if sign == "/"][-_MOST_ABOVE:]
    paths = [folder + ending for folder in folders for ending in ("", "/", "/index.html")]
    above = [origin + path for path in paths if path] + routes_above(place.address)[-_MOST_ABOVE:]
    known = filter(visible.sees, _known(place, profile, above))
    for page in sorted(known, key=lambda page: -len(page.address)):
        yield page, "may link to it"


def _bounds(profile: Profile) -> Iterator[Hindrance]:
    scope, limits = profile.scope, profile.hop_limits
    rules = [(n, rule) for n, rule in enumerate(scope.rules, 1) if rule.action == Action.EXCLUDE]
    for number, rule in rules[:_MOST_RULES_NAMED]:
        yield Hindrance(f"crawl rule {number} ({rule.pattern.text})", "rules")
    if more := len(rules[_MOST_RULES_NAMED:]):
        yield Hindrance(f"{more:,} more of the crawl rules", "rules")
    for name, limit, setting in (
        ("page depth", limits.depth, "max_depth"),
        ("server hops", limits.server_hops, "max_server_hops"),
        ("redirect hops", limits.redirects, "max_redirects"),
    ):
        if limit is not None:
            yield Hindrance(f"the limit of {limit} on {name}", setting)
    if scope.setting == CrawlSetting.FOLDER:
        yield Hindrance("only pages under a start address’s folder", "crawl_setting")


def _known(place: AddressMatch, profile: Profile, addresses: list[str]) -> list[Document]:
    keys = set(map(profile.scope.identity.key, addresses))
    return list(documents.of_job(place.job.pk).filter(key__among=keys))
