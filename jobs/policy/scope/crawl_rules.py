"""Which addresses belong to a content source, judged by the address alone."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from jobs.policy.addresses.identity import Identity
from jobs.policy.addresses.patterns import Pattern
from jobs.policy.addresses.routes import route_as_path
from jobs.policy.addresses.shards import folder_and_digits
from jobs.policy.addresses.urls import (
    folder_of,
    origin_of,
    path_of,
    query_of,
    server_of,
    without_needless_escapes,
    without_route,
)
from jobs.policy.logins.login_pages import is_logout_address, same_page
from jobs.policy.scope.action_links import act_in
from jobs.policy.scope.file_types import FILE_TYPES, type_by_ending, unwanted_ending

MOST_REPEATS = 3


class CrawlSetting(StrEnum):
    SERVER = "server"
    FOLDER = "folder"
    PAGE = "page"
    FEED = "feed"
    CUSTOM = "custom"


class Action(StrEnum):
    EXCLUDE = "exclude"
    INCLUDE = "include"
    FOLLOW = "follow"


@dataclass(frozen=True)
class ScopeRule:
    action: Action
    pattern: Pattern


class Verdict(NamedTuple):
    """What a crawl does with an address, and why.

    `setting` names the source's setting that decides. `is_trap`: the address is excluded because
    it looks like one of an endless series. `skipped_type`: the file type for which it is excluded.
    """

    action: Action
    reason: str = ""
    setting: str = ""
    is_trap: bool = False
    skipped_type: str | None = None


class Scope:
    """Crawl settings and crawl rules. Hop limits apply on top: see `hops.HopLimits`."""

    def __init__(
        self,
        setting: CrawlSetting,
        start_addresses: Iterable[str],
        rules: Iterable[ScopeRule],
        identity: Identity,
        file_types: frozenset[str] = frozenset(FILE_TYPES),
        login_page: str | None = None,
        follows_links: bool = True,
    ) -> None:
        """`login_page` is None for a source without credentials, and "" for one without a form."""
        self.follows_links = follows_links
        self.file_types = file_types
        self.login_page = login_page
        self.setting = setting
        self.rules = tuple(rules)
        self.identity = identity
        self._spelling = Identity(identity.dropped_parameters)
        self._starts: set[int] = set()
        self._folders: dict[str, set[str]] = {}
        for address in start_addresses:
            self._starts.add(identity.key(address))
            self._folders.setdefault(server_of(address), set()).add(self._plain(folder_of(address)))

    def is_start(self, key: int) -> bool:
        return key in self._starts

    def names(self, address: str) -> bool:
        """Whether an administrator named this address's server. If so, it may have a private IP."""
        server = server_of(address)
        return server in self._folders or any(
            rule.action != Action.EXCLUDE and rule.pattern.names(server) for rule in self.rules
        )

    def judge(
        self, address: str, is_sitemap: bool = False, allows_repeats: bool = False
    ) -> Verdict:
        """The verdict on an address. It is the same for all spellings of the address.

        `is_sitemap`: robots.txt or a sitemap index names the address as a sitemap, so only a crawl
        rule keeps it out. `allows_repeats`: `trap_in` is not asked.
        """
        if not self.follows_links:
            address, _ = folder_and_digits(address)
        address = self._spelling.of(address)
        by_rules = self._by_rules(address)
        if by_rules and by_rules.action == Action.EXCLUDE:
            return by_rules
        verdict = by_rules or self._by_setting(address)
        objection = None if verdict.action == Action.EXCLUDE else self._objection(address)
        if objection and objection.is_trap and allows_repeats:
            objection = None
        if objection and not self.is_start(self.identity.key(address)):
            verdict = objection
        if (is_sitemap or verdict.action != Action.EXCLUDE) and (acts := self.acts(address)):
            return Verdict(Action.EXCLUDE, acts, "rules")
        if is_sitemap and verdict.action == Action.EXCLUDE:
            return Verdict(Action.FOLLOW, "It is read only as a sitemap.")
        return verdict

    def acts(self, address: str) -> str:
        """Why requesting exactly this spelling might change something on the site, or ""."""
        if self.login_page is None or not (act := act_in(address)):
            return ""
        if self.is_start(self.identity.key(address)) and act_in(self._spelling.of(address)):
            return ""
        if any(self._asks_for(rule, address) for rule in self.rules):
            return ""
        return (
            f"It looks like a link that acts (“{act[:80]}”), and the source has credentials. "
            "An include rule for such addresses lets it in."
        )

    def _asks_for(self, rule: ScopeRule, address: str) -> bool:
        """Whether the rule includes a link that acts on purpose.

        A rule that includes a whole server or start folder was not written with such links in mind.
        """
        if rule.action != Action.INCLUDE or not rule.pattern.matches(address):
            return False
        folders = self._folders_above(address) & self._folders.get(server_of(address), set())
        return not any(rule.pattern.matches(origin_of(address) + f) for f in {"/", *folders})

    def _folders_above(self, address: str) -> set[str]:
        path = self._plain(path_of(address)) + "/"
        return {path[: end + 1] for end, character in enumerate(path) if character == "/"}

    def without_act(self, address: str) -> str:
        """The spelling to request. A link that acts loses the parameters that the source drops."""
        return self._spelling.of(address) if self.acts(address) else address

    def _objection(self, address: str) -> Verdict | None:
        if ending := unwanted_ending(address, self.file_types, in_folder=not self.follows_links):
            setting = "file_types" if type_by_ending(address) or not self.follows_links else ""
            why = "is not among the source’s file types" if setting else "cannot be read"
            reason = f"The file type .{ending} {why}."
            return Verdict(Action.EXCLUDE, reason, setting, skipped_type=ending)
        if not self.follows_links:
            return None
        if self.login_page is not None and is_logout_address(address):
            return Verdict(Action.EXCLUDE, "It would log the crawl out.", "login")
        if self.login_page and same_page(address, self.login_page):
            return Verdict(Action.EXCLUDE, "It is the login page.", "login")
        trap = trap_in(address)
        return Verdict(Action.EXCLUDE, trap, "addresses", is_trap=True) if trap else None

    def _by_rules(self, address: str) -> Verdict | None:
        for number, rule in enumerate(self.rules, 1):
            if not rule.pattern.matches(address):
                continue
            named = f"Crawl rule {number} ({rule.pattern.text})"
            if rule.action == Action.EXCLUDE:
                return Verdict(Action.EXCLUDE, f"{named} excludes it.", "rules")
            # Otherwise "include */docs/*" would let the crawl out onto every site with such a path.
            if not (rule.pattern.is_regex or self._any_server or self.names(address)):
                continue
            if rule.action == Action.FOLLOW:
                return Verdict(
                    Action.FOLLOW, f"{named} follows its links without indexing it.", "rules"
                )
            return Verdict(Action.INCLUDE, f"{named} includes it.", "rules")
        return None

    def _by_setting(self, address: str) -> Verdict:
        if self._any_server:
            return Verdict(Action.INCLUDE)
        if not self.follows_links and self.setting == CrawlSetting.PAGE:
            if address.endswith("/") and not self.is_start(self.identity.key(address)):
                return Verdict(Action.EXCLUDE, "The source leaves out subfolders.", "subfolders")
            return Verdict(Action.INCLUDE)
        folders = self._folders.get(server_of(address))
        if folders is None:
            return Verdict(
                Action.EXCLUDE, "It is on another server than the start addresses.", "crawl_setting"
            )
        if self.setting == CrawlSetting.FOLDER and folders.isdisjoint(self._folders_above(address)):
            return Verdict(
                Action.EXCLUDE, "It is not under a start address’s folder.", "crawl_setting"
            )
        return Verdict(Action.INCLUDE)

    @property
    def _any_server(self) -> bool:
        return self.setting in (CrawlSetting.CUSTOM, CrawlSetting.FEED)

    def _plain(self, path: str) -> str:
        path = without_needless_escapes(path)
        return path.lower() if self.identity.ignore_path_case else path


def trap_in(address: str) -> str:
    """Why the address looks like one of an endless series, or "" if it does not."""
    if "#" in address:
        return trap_in(without_route(address)) or trap_in(route_as_path(address))
    segments = path_of(address).split("/")[1:]
    names = [pair.partition("=")[0] for pair in query_of(address).split("&")]
    for what, parts in (("path segment", segments), ("parameter", names)):
        if len(parts) > MOST_REPEATS:
            part, count = Counter(parts).most_common(1)[0]
            if count > MOST_REPEATS:
                return f"Suspected trap: the {what} “{part[:60]}” occurs {count} times."
    return ""
