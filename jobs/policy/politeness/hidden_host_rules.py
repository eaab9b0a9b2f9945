"""Which host rules are hidden by an earlier rule, and where a new rule must stand to apply.

Two patterns are compared by making up hosts that match one, and trying the other on them. The
made-up hosts have nothing in common but what the pattern asks for.
"""

import re
from collections.abc import Sequence

from jobs.policy.addresses.patterns import Pattern, PatternSet

_FILLERS = ("zq9", "7.xj", "198.18.7.9")
_ANY_HOST = [f"{scheme}://{name}/" for scheme in ("http", "https") for name in _FILLERS]
_SCHEME = re.compile(r"^\^?(?:https?\??)?:(?:\\?/){2}")
_REPEAT = re.compile(r"(?<!\\)(?:\.|\\w|\[[^]]*\])[*+]")


def hiders(patterns: Sequence[Pattern]) -> list[int | None]:
    """For each pattern, the position of an earlier one that hides it, or None.

    A pattern is hidden if earlier ones match all of its hosts.
    """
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
    """The position for a new rule: before any that would hide it, after those it would hide.

    Within that range, a wildcard or a regular expression goes as early as it can, because it may
    share hosts with any other rule.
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
    """Made-up root addresses that the pattern matches. An intricate regex gets none."""
    roots = (
        f"{scheme}://{shape.replace('*', filler)}/"
        for scheme in ("http", "https")
        for shape in _shapes(pattern)
        for filler in _FILLERS
    )
    return [root for root in dict.fromkeys(roots) if pattern.matches(root)]


def _shapes(pattern: Pattern) -> list[str]:
    """The server names that the pattern matches, with `*` for any text."""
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
