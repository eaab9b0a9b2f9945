"""Which kind a source's form is for: the one that is chosen, or the one that its address is of."""

import re

from jobs.connectors import DEFAULT_KIND, kind_name_for, kind_named
from jobs.connectors.base import Connector
from jobs.connectors.common_settings import is_offered

# They say how far to go from start addresses, so a kind that has none to type does without them.
REACH_KEYS = ("subfolders", "max_depth")
_PASSWORD = re.compile(r"(://[^:/]*):.*(?=@)")
_PASSWORD_OPTION = re.compile(r"(?i)(?:[?&;]|%3B)\w*(?:password|passwd|pwd)(?:=|%3D).*")


def kind_offers(kind: type[Connector], key: str) -> bool:
    """Whether the form of this kind has that common setting."""
    return is_offered(key, kind.traits) and not (kind.address_setting and key in REACH_KEYS)


def evident_kind(typed: str) -> str:
    """The kind that this text is an address of beyond doubt, or "".

    Any other text would be read as a web address, though it may be half of another kind's.
    """
    name, scheme = kind_name_for(typed), typed.strip().partition("://")[0].lower()
    if name == DEFAULT_KIND:
        return name if "://" in typed and scheme in kind_named(name).schemes else ""
    return name if typed.strip().strip("/\\") else ""


def mismatch(chosen: str, typed: str) -> str:
    """Why the text cannot be a start address of the chosen kind, or ""."""
    if kind_name_for(typed) == chosen:
        return ""
    kind = kind_named(chosen)
    told = f"“{kind.label}” is chosen above, and its addresses look like {kind.example}."
    if other := evident_kind(typed):
        return f"{told} For this address, choose “{kind_named(other).label}”."
    return told


def without_password(address: str) -> str:
    """A refused address of a database or the like, as a page may show it again."""
    return _PASSWORD_OPTION.sub("", _PASSWORD.sub(r"\1", address))
