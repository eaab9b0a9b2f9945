"""Which host rules an earlier one hides, and where a new rule has to stand in order to apply.

Patterns are compared by made-up hosts, which have nothing in common but what the pattern asks for.
"""

import re
from collections.abc import Sequence

from jobs.policy.addresses.patterns import Pattern, PatternSet

_FILLERS = ("zq9", "7.xj", "198.18.7.9")
_ANY_HOST = [f"{scheme}://{name}/" for scheme in ("http", "https") for name in _FILLERS]
_SCHEME = re.compile(r"^\^?(?:https?\??)?:(?:\\?/){2}")
_REPEAT = re.compile(r"(?<!\\)(?:\.|\\w|\[[^]]*\])[*+]")


def hiders(patterns: Sequence[Pattern]) -> list[int | None]:
    """For each, the position of an earlier one that takes its hosts, if none is left to it."""
    everything, found = PatternSet(patterns), list[int | None]()

    def taker(roots: list[str], before: int) -> int | None:
        firsts = [min(everything.matching(root), default=before) for root in roots]
        return max(firsts) if firsts and max(firsts) < before else None

    twins: dict[str, int] = {}
    for place, pattern in enumerate(patterns):
        twin = twins.setdefault(pattern.spelling, place)
        takers = (taker(_examples(pattern), place), taker(_ANY_HOST, place), twin)
        found.append(next((one for one in takers if one not in (None, place)), None))
    return found


def place_among(patterns: Sequence[Pattern], new: Pattern) -> int:
    """Before any that would take its hosts, and after those that it would hide.

    Between the two, a wildcard or a regular expression comes first, as it may share hosts with any.
    """
    examples = _examples(new)

    def is_in_the_way(old: Pattern) -> bool:
        return _hides(old, new) or (any(map(old.matches, examples)) and not _hides(new, old))

    latest = next((n for n, old in enumerate(patterns) if is_in_the_way(old)), len(patterns))
    if new.server or new.domain:
        return latest
    return max((n + 1 for n, old in enumerate(patterns[:latest]) if _hides(new, old)), default=0)


def _hides(first: Pattern, second: Pattern) -> bool:
    return all(map(first.matches, _examples(second) or _ANY_HOST))


def _examples(pattern: Pattern) -> list[str]:
    """Roots of hosts that it matches. There are none for an intricate regular expression."""
    roots = (
        f"{scheme}://{shape.replace('*', filler)}/"
        for scheme in ("http", "https")
        for shape in _shapes(pattern)
        for filler in _FILLERS
    )
    return [root for root in dict.fromkeys(roots) if pattern.matches(root)]


def _shapes(pattern: Pattern) -> list[str]:
    """The names that it matches, with `*` for any text."""
    if pattern.server:
        return [pattern.server]
    if pattern.spelling.startswith("domain:"):
        return [pattern.domain, f"*.{pattern.domain}"]
    shape = pattern.spelling.rstrip("/$")
    if pattern.is_regex:
        shape = _REPEAT.sub("*", _SCHEME.sub("", shape.removeprefix("regex:")))
        shape = re.sub(r"\\d[*+]?", "7", shape).replace("\\.", ".").replace("\\-", "-")
        if not re.fullmatch(r"[\w.:*-]*", shape):
            return []
    ends = [""] if re.search(r"\.[a-z]{2,}$|:\d+$", shape) else ["", "*", ".*"]
    return [f"{start}{shape}{end}" for start in ("", "*", "*.") for end in ends if shape or end]
