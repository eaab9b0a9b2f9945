"""Taking secrets and settings out of a message, in which a server may have repeated them."""

import html
import json
import re
from collections.abc import Iterable, Mapping
from urllib.parse import quote, quote_plus, unquote, unquote_plus

MASK = "…"

# Shorter values are not masked, since they would be found in every other word.
_SHORTEST = 3
# This many characters of a secret in a row are masked, even if the rest was cut off or escaped.
_RUN = 12
_CREDENTIALS = re.compile(r"(?<=//)[^/\s]+@")


def without_secrets(text: str, secrets: Iterable[str], own: Iterable[str] = ()) -> str:
    """Masks the secrets in a text, and the user name and password of any address in it.

    The fixed sentences in `own` stay whole, since a gap in a known sentence would betray a secret.
    """
    spellings = {spelling for secret in secrets for spelling in _spellings(secret)}
    runs = {one[n : n + _RUN] for one in spellings for n in range(len(one) - _RUN + 1)}
    hidden = {n + k for n in range(len(text)) if text[n : n + _RUN] in runs for k in range(_RUN)}
    for short in (one for one in spellings if _SHORTEST <= len(one) < _RUN):
        for found in re.finditer(_as_a_word(short), text):
            hidden.update(range(*found.span()))
    for sentence in own:
        for found in re.finditer(re.escape(sentence), text):
            hidden.difference_update(range(*found.span()))
    kept = (
        sign if n not in hidden else "" if n - 1 in hidden else MASK for n, sign in enumerate(text)
    )
    return _CREDENTIALS.sub(f"{MASK}@", "".join(kept))


def secrets_in(part: str) -> list[str]:
    """A part of an address, and each of its segments and values, since any may be the secret."""
    return [part, *re.split(r"[?&;][^?&;=/]*=|[/?&;:@,]", part)]


def without_settings(text: str, labels: Mapping[str, str]) -> str:
    """Replaces each setting's value in a text with the setting's name in brackets.

    `labels` maps each value to that name.
    """
    found = {
        spelling: label
        for value, label in labels.items()
        for spelling in (value, *_parts_of_address(value))
        if len(spelling) >= _SHORTEST
    }
    if not found:
        return text
    longest_first = "|".join(map(_as_a_word, sorted(found, key=len, reverse=True)))
    return re.sub(
        rf"\[({longest_first})\]|{longest_first}", lambda m: f"[{found[m[1] or m[0]]}]", text
    )


def _parts_of_address(value: str) -> list[str]:
    """The parts of an address that a server may repeat: its origin, name and path.

    The name is given with and without the port. A path as short as /solr is left out.
    """
    if not (address := re.match(r"(https?://((\[.*?\]|[^/:]+)(?::\d+)?))/?(.*)", value)):
        return []
    *names, path = address.groups()
    return [*names, path] if len(path) > len("solr") else names


def _spellings(secret: str) -> set[str]:
    plain = {secret, unquote(secret), unquote_plus(secret), " ".join(secret.split())}
    raw = [one.encode(errors="replace") for one in plain]
    escaped = {*map(html.escape, plain), *(json.dumps(one)[1:-1] for one in plain)}
    return plain | escaped | {*map(quote, raw), *map(quote_plus, raw)}


def _as_a_word(text: str) -> str:
    """A regular expression for the text as a whole word, which may follow an escape like %2F."""
    start = r"(?:(?<![A-Za-z0-9])|(?<=%[0-9A-Fa-f]{2}))" if text[0].isalnum() else ""
    return start + re.escape(text) + (r"(?![A-Za-z0-9])" if text[-1].isalnum() else "")
