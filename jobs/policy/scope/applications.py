"""Known applications, and fitting their rules and selectors to one source."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from jobs.policy.addresses.identity import Identity
from jobs.policy.addresses.patterns import parse_pattern
from jobs.policy.addresses.urls import folder_of, origin_of, path_of, server_of
from jobs.policy.scope.crawl_rules import Action, CrawlSetting, Scope, ScopeRule
from jobs.policy.scope.families import literal

_PLACEHOLDER = re.compile(r"\{([a-z_]+)\}")
_MOST_FOLDERS = 10
_MOST_EXCEPTIONS = 10


class Sign(NamedTuple):
    """An element that gives the application away. `text` must match its text, if it is given.

    The group `path` in `text` must be the page's own folder.
    """

    select: str
    text: str = ""


class Clue(NamedTuple):
    """Where a page tells a place: the first group of `take`, in the address of an element."""

    take: str
    select: str = ""


class OfferedRule(NamedTuple):
    action: Action
    pattern: str


def _rules(table: Mapping[str, Any]) -> tuple[OfferedRule, ...]:
    return tuple(OfferedRule(Action(action), text) for action, text in table.get("rules", ()))


class ApplicationOption(NamedTuple):
    """What is right for some sources only, so that a person must ask for it.

    `spares_own_pages`: a folder whose title is that of no sign gets an include rule.
    """

    label: str
    help: str
    rules: tuple[OfferedRule, ...] = ()
    ignores_robots_tags: bool = False
    spares_own_pages: bool = False


@dataclass(frozen=True)
class Application:
    name: str
    summary: str
    signs: tuple[Sign, ...]
    places: Mapping[str, tuple[Clue, ...]]
    rules: tuple[OfferedRule, ...]
    content_selector: str = ""
    ignore_selector: str = ""
    option: ApplicationOption | None = None

    @classmethod
    def from_table(cls, table: Mapping[str, Any]) -> "Application":
        option = table.get("option")
        read = {
            "signs": tuple(Sign(**sign) for sign in table["signs"]),
            "places": {k: tuple(Clue(**c) for c in each) for k, each in table["places"].items()},
            "rules": _rules(table),
            "option": option and ApplicationOption(**option | {"rules": _rules(option)}),
        }
        return cls(**{**table, **read})


class Sighting(NamedTuple):
    """An application was recognised in the page at `address`. `places` has at least its `home`."""

    key: str
    address: str
    places: dict[str, str]

    @property
    def home(self) -> str:
        return origin_of(self.address) + self.places["home"]

    def covers(self, other: "Sighting") -> bool:
        is_alike = (self.key, server_of(self.address)) == (other.key, server_of(other.address))
        return is_alike and other.places["home"].startswith(self.places["home"])


def outermost(sightings: Iterable[Sighting]) -> list[Sighting]:
    """One for each installation: the one that has told the most places."""
    found: list[Sighting] = []
    for one in sorted(sightings, key=lambda s: (len(s.places["home"]), -len(s.places))):
        if not any(earlier.covers(one) for earlier in found):
            found.append(one)
    return found


class ReadingSettings(NamedTuple):
    """The source's settings, besides its rules, that an offer may change."""

    content_selector: str
    ignore_selector: str
    obey_robots_tags: bool


@dataclass(frozen=True)
class RuleOffer:
    """`rules` go in front of the source's rule at `position`. `settings` are those that change.

    `is_taken`: the source has some of the application's rules already.
    """

    rules: list[OfferedRule]
    position: int
    settings: dict[str, str | bool]
    is_taken: bool

    def __bool__(self) -> bool:
        return bool(self.rules or self.settings)


def fitted(
    application: Application,
    sighting: Sighting,
    scope: Scope,
    starts: Collection[str],
    reading: ReadingSettings,
    with_option: bool = False,
    titles: Iterable[tuple[str, str]] = (),
) -> RuleOffer:
    """What would be added to a source with this scope. Nothing that it has is replaced.

    `titles` are those of the pages that have been read, each after its address.
    """
    option = application.option if with_option else None
    spared = _own_pages(application, sighting, titles) if option and option.spares_own_pages else ()
    templates = (*application.rules, *spared, *(option.rules if option else ()))
    folders = _folders(sighting, scope, starts)
    filled = (_filled(rule, sighting, folder) for rule in templates for folder in folders)
    rules = _sparing(list(dict.fromkeys(filter(None, filled))), scope, starts)
    present = {rule.pattern.text for rule in scope.rules}
    changed = ReadingSettings(
        reading.content_selector or application.content_selector,
        _joined(reading.ignore_selector, application.ignore_selector),
        reading.obey_robots_tags and not (option and option.ignores_robots_tags),
    )
    return RuleOffer(
        [rule for rule in rules if rule.pattern not in present],
        _position(scope.rules, sighting),
        {key: new for key, new in changed._asdict().items() if new != getattr(reading, key)},
        any(rule.pattern in present for rule in rules),
    )


def _own_pages(
    application: Application, sighting: Sighting, titles: Iterable[tuple[str, str]]
) -> list[OfferedRule]:
    """A rule for each outermost folder that shows a page of its own. It may be a whole site."""
    signs = [re.compile(sign.text) for sign in application.signs if sign.text]
    folders: list[str] = []
    for address, title in sorted(titles):
        is_new = address.endswith("/") and not (folders and address.startswith(folders[-1]))
        is_inside = address.startswith(sighting.home) and address != sighting.home
        if is_new and is_inside and not any(sign.fullmatch(title) for sign in signs):
            folders.append(address)
    return [OfferedRule(Action.INCLUDE, "{site}" + path_of(folder)) for folder in folders]


def _folders(sighting: Sighting, scope: Scope, starts: Collection[str]) -> list[str]:
    """The values of {under}: the application's home, or the source's folders that lie in it.

    A rule that includes or follows overrides the crawl setting, and must not lead out of them.
    """
    home, server = sighting.places["home"], server_of(sighting.address)
    own = {folder_of(start) for start in starts if server_of(start) == server}
    if scope.setting != CrawlSetting.FOLDER or any(map(home.startswith, own)):
        return [home]
    inside = (folder for folder in own if folder.startswith(home) and not set("*$") & set(folder))
    return sorted(inside, key=lambda folder: (len(folder), folder))[:_MOST_FOLDERS] or [home]


def _filled(rule: OfferedRule, sighting: Sighting, folder: str) -> OfferedRule | None:
    """None if the page has not told one of the rule's places."""
    places = sighting.places | {"under": folder, "site": server_of(sighting.address)}
    if not places.keys() >= set(_PLACEHOLDER.findall(rule.pattern)):
        return None
    if rule.action == Action.INCLUDE and folder != places["home"]:
        # The part of the address that the rule looks for may be part of the folder.
        whole = _filled(rule, sighting, places["home"])
        if whole and parse_pattern(whole.pattern).matches(origin_of(sighting.address) + folder):
            return rule._replace(pattern=places["site"] + folder)
    if rule.pattern.startswith("regex:"):
        places = {name: literal(place) for name, place in places.items()}
        places["site"] = rf"^https?://(www\.)?{places['site']}"
    return rule._replace(pattern=_PLACEHOLDER.sub(lambda found: places[found[1]], rule.pattern))


def _sparing(rules: list[OfferedRule], scope: Scope, starts: Collection[str]) -> list[OfferedRule]:
    """No start address is excluded. A few get an exception. A rule that hits many goes."""
    kept, exceptions = list[OfferedRule](), list[OfferedRule]()
    undecided = set(map(Identity(scope.identity.dropped_parameters).of, starts))
    for rule in rules:
        hit = set(filter(parse_pattern(rule.pattern).matches, undecided))
        if rule.action == Action.EXCLUDE:
            if len(hit) > _MOST_EXCEPTIONS:
                continue
            exact = (f"regex:^https?://{literal(start.partition('://')[2])}$" for start in hit)
            exceptions += [OfferedRule(Action.INCLUDE, pattern) for pattern in sorted(exact)]
        kept.append(rule)
        undecided -= hit
    return exceptions + kept


def _position(rules: Sequence[ScopeRule], sighting: Sighting) -> int:
    """Behind the source's own rules, but in front of one that lets the whole application in."""
    wide = (
        number
        for number, rule in enumerate(rules)
        if rule.action == Action.INCLUDE
        and any(rule.pattern.matches(f"{start}?a=b") for start in (sighting.address, sighting.home))
    )
    return next(wide, len(rules))


def _joined(own: str, offered: str) -> str:
    present = {part.strip() for part in own.split(",")}
    more = [part.strip() for part in offered.split(",") if part.strip() not in present]
    return ", ".join(filter(None, [own, *more]))
