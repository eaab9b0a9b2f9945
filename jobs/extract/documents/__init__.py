"""The text and metadata of PDFs, office files, Markdown, CSV, XML and plain text."""

from collections.abc import Callable
from dataclasses import replace

from jobs.extract.documents.default_password import unlocked
from jobs.extract.documents.document import (
    DAMAGED,
    OverLimit,
    ParsedFile,
    UnreadableFile,
    by_name,
)
from jobs.extract.documents.raw_file import RawFile
from jobs.extract.documents.signatures import recognise
from jobs.policy.content.results import Failed

__all__ = ["RawFile", "read_document", "reader_of", "recognise"]

Reader = Callable[[RawFile], ParsedFile]


def reader_of(file_type: str) -> Reader:
    """Each reader's module loads its libraries, so it is imported only when a file needs it."""
    read: Reader
    match file_type:
        case "pdf":
            from jobs.extract.documents.pdf import read_pdf as read
        case "docx":
            from jobs.extract.documents.ooxml.word import read_docx as read
        case "pptx":
            from jobs.extract.documents.ooxml.powerpoint import read_pptx as read
        case "xlsx":
            from jobs.extract.documents.excel.xlsx import read_xlsx as read
        case "xlsb":
            from jobs.extract.documents.excel.xlsb import read_xlsb as read
        case "xls":
            from jobs.extract.documents.excel.xls import read_xls as read
        case "odt":
            from jobs.extract.documents.opendocument import read_odt as read
        case "ods":
            from jobs.extract.documents.opendocument import read_ods as read
        case "odp":
            from jobs.extract.documents.opendocument import read_odp as read
        case "doc":
            from jobs.extract.documents.binary_office import read_doc as read
        case "ppt":
            from jobs.extract.documents.binary_office import read_ppt as read
        case "epub":
            from jobs.extract.documents.epub import read_epub as read
        case "rtf":
            from jobs.extract.documents.rtf import read_rtf as read
        case "md":
            from jobs.extract.documents.markdown import read_md as read
        case "csv":
            from jobs.extract.documents.delimited import read_csv as read
        case "txt":
            from jobs.extract.documents.plain_text import read_txt as read
        case "xml":
            from jobs.extract.documents.xml_text import read_xml as read
        case "image":
            from jobs.extract.documents.images import read_image as read
        case _:
            raise LookupError(f"no reader for {file_type}")
    return read


def _read_encrypted(file: RawFile) -> ParsedFile:
    """Only its content tells whether it is Word's, PowerPoint's or Excel's."""
    body = unlocked(file.body)
    if (file_type := recognise(body)) not in ("docx", "pptx", "xlsx", "xlsb"):
        raise UnreadableFile(DAMAGED)
    return reader_of(file_type)(replace(file, body=body))


def read_document(file_type: str, file: RawFile) -> ParsedFile | Failed:
    read = _read_encrypted if recognise(file.body) == "encrypted" else reader_of(file_type)
    try:
        return read(file)
    except UnreadableFile as error:
        return by_name(error.why)
    except OverLimit as error:
        return Failed(str(error), final=True)
    except (MemoryError, KeyboardInterrupt, SystemExit):
        raise
    except BaseException:  # parsers raise anything on bad bytes, and a Rust panic is no Exception
        return by_name(DAMAGED)
