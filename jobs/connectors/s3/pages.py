"""Reading one page of a bucket's listing. Only a page that is whole in every respect counts."""

from typing import Any, NamedTuple
from urllib.parse import unquote_plus

from jobs.connectors.base import Failed
from jobs.connectors.s3 import stamps
from jobs.connectors.s3.xml_answers import is_named, root_of, text_in

# GLACIER_IR is not among them, since its objects can be read at once.
_ARCHIVES = ("GLACIER", "DEEP_ARCHIVE")
_SIGNS_OF_ARCHIVES = (*map(str.encode, _ARCHIVES), b"IsRestoreInProgress")


class KeyPage(NamedTuple):
    """`paths` are the keys without the prefix. `token` asks for the next page, if there is one."""

    paths: list[str]
    stamps: list[str]
    token: str


def read_page(body: bytes, prefix: str) -> KeyPage | Failed:
    if not is_named(root := root_of(body), "ListBucketResult"):
        if b"<ListBucketResult" in body:
            return Failed("The listing is cut off, or is not valid XML.")
        if is_named(root, "Error"):
            return Failed("The store began to answer, and then sent an error for the listing.")
        return Failed("The answer is a web page, or something else that is no listing of a bucket.")
    if (is_truncated := text_in(root, "IsTruncated").strip().lower()) not in ("true", "false"):
        return Failed("The listing does not say whether it is complete: it has no IsTruncated.")
    token = text_in(root, "NextContinuationToken") if is_truncated == "true" else ""
    if is_truncated == "true" and not token:
        return Failed("The listing is incomplete, and has no token to ask for the rest with.")

    entries, keys, etags = root.findall("{*}Contents"), _all(root, "Key"), _all(root, "ETag")
    if not (len(entries) == len(keys) == len(etags) and all(keys)):
        return Failed("The listing has an entry without a key or without an ETag.")
    if text_in(root, "EncodingType") == "url":
        keys = [unquote_plus(key, errors="surrogateescape") for key in keys]
    if not all(key.startswith(prefix) for key in keys):
        return Failed("The listing has keys outside the prefix that was asked for.")
    found = list(map(stamps.of_etag, etags))
    if any(sign in body for sign in _SIGNS_OF_ARCHIVES):
        pairs = zip(found, entries, strict=True)
        found = [stamps.archived(one) if _is_archived(entry) else one for one, entry in pairs]
    return KeyPage([key[len(prefix) :] for key in keys], found, token)


def _all(root: Any, name: str) -> list[str]:
    """One pass over the page is several times as fast as a search in each entry."""
    return [element.text or "" for element in root.iter(f"{{*}}{name}")]


def _is_archived(entry: Any) -> bool:
    if is_restoring := text_in(entry, "RestoreStatus/{*}IsRestoreInProgress"):
        return is_restoring.lower() == "true"
    return text_in(entry, "StorageClass") in _ARCHIVES
