"""The column `readers`, as an access rule."""

import json
import re
from functools import lru_cache

from jobs.policy.access import identities
from jobs.policy.access.rules import AccessEntry, AccessList, AccessRule, rule_of, unreadable

NO_COLUMN = unreadable(
    "The query has no column “readers”. Add one, or choose the source’s audience in its settings."
)
_NOBODY = unreadable("The row’s “readers” names nobody.")
_NO_LIST = unreadable("The row’s “readers” is no list of group:NAME, person:NAME and everyone.")
# How PostgreSQL writes an array of a type that the driver does not know, such as an enum.
_PLAIN_ARRAY = re.compile(r'\{([^"{}]*)\}')
_READER = re.compile(r"(?:(\w+)\s*:\s*)?(.*)", re.DOTALL)


def rule_for(readers: object) -> AccessRule:
    """It takes an array, JSON, or text with commas, semicolons or line breaks between the names."""
    if isinstance(readers, bytes):
        readers = readers.decode(errors="replace")
    if isinstance(readers, list):
        return _of_text(json.dumps(readers, default=str))
    if isinstance(readers, dict | bool):
        return _NO_LIST
    return _of_text("" if readers is None else str(readers))


@lru_cache(maxsize=4096)
def _of_text(text: str) -> AccessRule:
    try:
        text = found[1] if (found := _PLAIN_ARRAY.fullmatch(text)) else text
        names = json.loads(text) if text.lstrip().startswith(("[", "{", '"')) else _split(text)
    except (ValueError, RecursionError):
        return _NO_LIST
    if not isinstance(names, list) or any(isinstance(name, list | dict) for name in names):
        return _NO_LIST
    typed = {str(name).strip() for name in names if name is not None} - {""}
    if "" in (held := set(map(_identity, typed))):
        return _NO_LIST
    if any(name.lower() == "everyone" for name in typed):
        return AccessRule()
    return rule_of([AccessList(tuple(map(AccessEntry, sorted(held))))]) if held else _NOBODY


def _split(text: str) -> list[str]:
    """The commas of a DN, such as CN=Finance,DC=corp, do not part names."""
    pieces = re.split(r"[;\r\n]", text)
    return [name for piece in pieces for name in ([piece] if "=" in piece else piece.split(","))]


def _identity(typed: str) -> str:
    """Gives "" for what is not understood, since that may have been meant to keep someone out."""
    kind, name = _READER.findall(typed)[0]
    if not (name and name.isprintable()) or typed.startswith("!"):
        return ""
    if kind.lower() in ("person", "user"):
        return identities.named(name)
    return identities.group(name) if kind.lower() in ("", "group") else ""
