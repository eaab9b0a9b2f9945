"""The one place where the bytes of a file or a response become text."""

from typing import NamedTuple

from w3lib.encoding import html_to_unicode

UTF_8 = "text/plain; charset=utf-8"
"""The `content_type` for a file whose encoding must not be guessed. A byte order mark wins."""


class Decoded(NamedTuple):
    encoding: str
    text: str


def decode(data: bytes, content_type: str = "", address: str | None = None) -> Decoded:
    """Reads the bytes as a browser would. A byte that cannot be read becomes U+FFFD.

    w3lib goes by a byte order mark, then the charset in `content_type`, then a declaration in the
    text. Failing those, it detects the encoding, with the country of `address` as a hint.
    """
    return Decoded(*html_to_unicode(content_type, data, url=address))
