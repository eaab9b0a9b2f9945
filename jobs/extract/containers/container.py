"""What opening a ZIP archive or a mail comes to."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from jobs.extract.documents.document import ParsedFile


class Member(NamedTuple):
    """A file in an archive, or an attachment. Nothing is unpacked until `load` is called.

    `load` gives at most `size` bytes, or a mail that was stored as a part of this one.
    """

    name: str
    size: int
    load: Callable[[], "bytes | Container"]
    content_type: str = ""


class Container(NamedTuple):
    """`own` is what it says itself, such as a mail's headers and body."""

    own: ParsedFile
    members: Iterable[Member]
