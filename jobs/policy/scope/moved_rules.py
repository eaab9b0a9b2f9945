"""Rewriting crawl rules and the expressions of families, so that they follow a move."""

import re
from collections.abc import Callable, Iterator
from urllib.parse import quote

import re2

from jobs.policy.addresses.moves import Move, Prefix
from jobs.policy.addresses.patterns import Pattern, parse_pattern
from jobs.policy.scope.families import Shape, literal

_PREFIX_PATTERN = re.compile(r"(?is)((?:[a-z][a-z0-9+.-]*|\*)://)?([^/?#$]*)(.*?)(\$?)")
# A name or a segment goes on after a match, or began before it.
_ENDS = r"(?![\w%:-]|\\?[.-][\w-]|\\:|\\-)"
_BEGINS = r"(?<![\w.-])"
_AS_TYPED = "".join(map(chr, range(33, 127)))


def patterns_after(move: Move, text: str, match_case: bool, leaves_some: bool) -> list[str]:
    """The patterns that take a rule's place. One that is still needed where it was is kept too.

    `leaves_some`: the source has start addresses that do not move.
    """
    pattern = parse_pattern(text, match_case)
    if pattern.is_regex:
        found = [f"regex:{expression_after(move, text.partition(':')[2].strip())}"]
        found = [text] if found == [pattern.spelling] else found
    else:
        found = _of_a_prefix(move, pattern, leaves_some)
    if found == [text] and _holds_all(pattern, move.old) and not _holds_all(pattern, move.new):
        found.append(str(move.new))
    return list(dict.fromkeys(found))


def _holds_all(pattern: Pattern, prefix: Prefix) -> bool:
    return all(pattern.matches(prefix.folder + rest) for rest in ("", "a/b", "0.z"))


def _of_a_prefix(move: Move, pattern: Pattern, leaves_some: bool) -> list[str]:
    parts = _PREFIX_PATTERN.fullmatch(pattern.text)
    if not parts or pattern.domain:
        return [pattern.text]
    scheme, host, path, end = parts.groups("")
    old, new = (
        Prefix(one.origin, one.path, not pattern.match_case) for one in (move.old, move.new)
    )
    is_named = bool(pattern.server) and pattern.names(old.server)
    is_anywhere = host == "*" and bool(old.path)
    escaped = quote(path, safe=_AS_TYPED)
    bare = escaped.rstrip("*")
    has_arrived = move.goes_deeper and new.rest_of_path(bare) is not None
    if not (is_named or is_anywhere or not host) or has_arrived:
        return [pattern.text]
    if (rest := old.rest_of_path(bare)) is None:
        return [pattern.text]
    if old.path != new.path:
        path = new.path_with(rest or ("/" if not (old.path or end) else "")) + escaped[len(bare) :]
    if is_named:
        scheme = f"{new.origin.partition(':')[0]}://" if scheme not in ("", "*://") else scheme
        has_stayed = old.server == new.server and not scheme
        host = host if has_stayed else new.origin.partition("://")[2]
    # /docs also matches /docs-old, and a rule that names no server holds on all of them.
    is_wider = (bool(old.path) and not rest and not end) or is_anywhere
    is_wider |= leaves_some and not (is_named and pattern.server == old.server)
    moved = f"{scheme}{host}{path}{end}"
    if is_anywhere and not new.path:  # it would match much that it did not
        moved = f"{new.origin}{path}{end}"
    return [pattern.text, moved] if is_wider else [moved]


def _masked(stem: str) -> str:
    """As `Shape.series` writes it, in which any number will do."""
    return Shape(f"{stem}/").series.removeprefix("^").removesuffix("/$")


def _spellings(move: Move) -> Iterator[tuple[str, str]]:
    """The ways in which a regular expression may name the old prefix, each with the new one."""
    stems = move.old.stem, move.new.stem
    yield literal(stems[0]), literal(stems[1])
    yield _masked(stems[0]), _masked(stems[1])
    escapes: list[Callable[[str], str]] = [re2.escape, literal, re.escape, str]
    for old, new in (stems, [stem.partition("://")[2] for stem in stems]):
        yield from ((escape(old), escape(new)) for escape in escapes if old)


def expression_after(move: Move, expression: str) -> str:
    """Only an expression that spells the old prefix out can be rewritten."""
    for old, new in _spellings(move):
        arrived = f"(?!{re.escape(new)}{_ENDS})" if move.goes_deeper else ""
        begins = _BEGINS if old[0].isalnum() else ""
        named = re.compile(f"{begins}{arrived}{re.escape(old)}{_ENDS}")
        if named.search(expression):
            return named.sub(new.replace("\\", r"\\"), expression)
    return expression
