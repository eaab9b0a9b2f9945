"""Which files the built-in search shows as one hit."""

from urllib.parse import unquote

from jobs.policy.addresses.identity import digest


def file_key(address: str, size: int | None, title: str, text: str) -> int | None:
    """A hash that equal files share, whatever their names. None for a file without text."""
    if not text:
        return None
    is_its_name = _letters(title) in _letters(unquote(address.rpartition("/")[2]))
    return digest(f"{size} {'' if is_its_name else title}\0{text}")


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text.casefold()))
