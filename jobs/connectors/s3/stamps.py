"""An object's stamp: its ETag, with a mark while the object is archived.

Restoring an object leaves its ETag as it is. The mark goes, and so the object is fetched.
"""

import re

_ARCHIVED = " archived"
_ETAG = re.compile(r"[!#-~]{1,200}")


def of_etag(etag: str) -> str:
    """Listings and headers differ in whether they quote an ETag."""
    return etag.strip().removeprefix("W/").strip('"')


def archived(stamp: str) -> str:
    return etag_in(stamp) + _ARCHIVED


def is_archived(stamp: str) -> bool:
    return stamp.endswith(_ARCHIVED)


def etag_in(stamp: str) -> str:
    return stamp.removesuffix(_ARCHIVED)


def conditions(stamp: str) -> dict[str, str]:
    """The header that spares a download. A stamp with the mark gives none: it may have no text."""
    return {"If-None-Match": f'"{stamp}"'} if _ETAG.fullmatch(stamp) else {}
