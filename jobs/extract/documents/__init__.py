"""The text and metadata of PDFs, office files, Markdown, CSV and mail."""

from importlib import import_module

from jobs.extract.documents.document import (
    DAMAGED,
    LOCKED,
    OverLimit,
    ParsedFile,
    UnreadableFile,
    by_name,
)
from jobs.extract.documents.signatures import recognise
from jobs.policy.common.limits import Limits
from jobs.policy.content.results import Failed

__all__ = ["Document", "read_document", "recognise"]

# Each reader's module loads its libraries, so it is imported only when a file needs it.
_READERS = {
    "pdf": "pdf",
    "docx": "ooxml",
    "pptx": "ooxml",
    "xlsx": "spreadsheets",
    "xls": "spreadsheets",
    "ods": "opendocument",
    "odt": "opendocument",
    "doc": "libreoffice",
    "ppt": "libreoffice",
    "rtf": "rtf",
    "md": "markdown",
    "csv": "delimited",
    "eml": "mail",
}
_DECLARE_A_CHARSET = ("md", "csv")


def read_document(
    file_type: str, body: bytes, content_type: str, limits: Limits
) -> ParsedFile | Failed:
    if file_type == "encrypted" or recognise(body) == "encrypted":
        return by_name(LOCKED)
    read = getattr(import_module(f"{__name__}.{_READERS[file_type]}"), f"read_{file_type}")
    try:
        document: ParsedFile = read(
            body, content_type if file_type in _DECLARE_A_CHARSET else limits
        )
    except UnreadableFile as error:
        return by_name(error.why)
    except OverLimit as error:
        return Failed(str(error), final=True)
    except (MemoryError, KeyboardInterrupt, SystemExit):
        raise
    except BaseException:  # parsers raise anything on bad bytes, and a Rust panic is no Exception
        return by_name(DAMAGED)
    return document
