"""Making crawled text safe to store and to print."""

import re
import unicodedata

# Controls (PostgreSQL refuses NUL, terminals obey ESC), soft hyphens, direction overrides,
# byte-order marks and lone surrogates.
_UNWANTED = re.compile(
    "[\x00-\x08\x0e-\x1f\x7f-\x84\x86-\x9f\xad\u202a-\u202e\u2066-\u2069\ufeff\ud800-\udfff]"
)


def one_line(text: str) -> str:
    line = text.strip()
    if "  " in line or not line.isprintable():
        line = " ".join(line.split())
        if not line.isprintable():
            line = " ".join(_UNWANTED.sub("", line).split())
    return line if line.isascii() else unicodedata.normalize("NFC", line)


def verbatim_lines(text: str) -> list[str]:
    """The clean lines of code, with their indentation and the empty lines between them."""
    lines = [line.rstrip() for line in text.replace("\xa0", " ").splitlines()]
    clean = unicodedata.normalize("NFC", _UNWANTED.sub("", "\n".join(lines))).rstrip().lstrip("\n")
    return clean.split("\n") if clean else []


def amount(count: int, noun: str, plural: str = "") -> str:
    """Such as “1 document” or “1,200 documents”."""
    return f"{count:,} {noun if count == 1 else plural or f'{noun}s'}"


def every(count: int, noun: str) -> str:
    return f"the one {noun}" if count == 1 else f"all {amount(count, noun)}"
