"""PDF files."""

import re
from contextlib import closing
from ctypes import c_ushort, sizeof

from pypdfium2 import PdfDocument, PdfiumError, raw

from jobs.extract.documents.document import DAMAGED, LOCKED, ParsedFile, UnreadableFile, document
from jobs.extract.documents.metadata import Fields
from jobs.extract.documents.raw_file import RawFile

_DATES = {"CreationDate": "created", "ModDate": "modified"}
_DATE = re.compile(r"(?:D:)?(\d{8})(?:(\d{4,6})(Z|[+-]\d\d'?(?:\d\d)?)?)?")
_STANDARD = ("Title", "Author", "Subject", "Keywords")
_NOT_CUSTOM = {*_STANDARD, *_DATES, "Creator", "Producer", "Trapped", "PTEX.Fullbanner"}
_LIGATURES = str.maketrans({"ﬀ": "ff", "ﬁ": "fi", "ﬂ": "fl", "ﬃ": "ffi", "ﬄ": "ffl", "ﬆ": "st"})
# What pdfium puts in place of a hyphen and the line break after it.
_BROKEN_WORD = "\ufffe"
_LINE_BREAK = re.compile(r"\r\n(?=(.))")


def read_pdf(file: RawFile) -> ParsedFile:
    try:
        pdf = PdfDocument(file.body)
    except PdfiumError as error:
        locked = error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY)
        raise UnreadableFile(LOCKED if locked else DAMAGED) from None
    with closing(pdf):
        pages = [_page_text(pdf, number) for number in range(len(pdf))]
        found = document(filter(None, pages), _properties(pdf, file.body))
    if lost := pages.count(None):
        if not found.text:
            raise UnreadableFile(DAMAGED)
        return found._replace(note=f"Pages left out for being damaged: {lost:,}.", is_damaged=True)
    # pdfium repairs a file that was cut off, and says nothing of it.
    return found._replace(is_damaged=b"%%EOF" not in file.body[-1024:])


def _page_text(pdf: PdfDocument, number: int) -> str | None:
    try:
        with closing(pdf[number]) as page, closing(page.get_textpage()) as characters:
            text = characters.get_text_range()
    except PdfiumError:
        return None
    text = text.replace(_BROKEN_WORD, "").translate(_LIGATURES)
    # A PDF knows only lines. One that starts in lower case continues a paragraph.
    return _LINE_BREAK.sub(lambda found: " " if found[1].islower() else "\n", text)


def _properties(pdf: PdfDocument, body: bytes) -> Fields:
    for key in (*_STANDARD, *_custom_keys(body)):
        yield key, _value(pdf, key)
    language = (c_ushort * 64)()
    raw.FPDFCatalog_GetLanguage(pdf, language, sizeof(language))
    yield "language", bytes(language).decode("utf-16-le", "ignore").rstrip("\0")
    for key, name in _DATES.items():
        if found := _DATE.match(_value(pdf, key)):
            day, time, zone = found.groups("")
            yield name, f"{day}T{time}{zone}".replace("'", "").removesuffix("T")


def _value(pdf: PdfDocument, key: str) -> str:
    try:
        return pdf.get_metadata_value(key)
    except UnicodeError:
        return ""


def _custom_keys(body: bytes) -> list[str]:
    """Pdfium gives any key's value but lists no keys. A wrong guess here has no value."""
    numbers = re.findall(rb"/Info\s+(\d+)\s+0\s+R", body)
    start = (
        max(body.rfind(b"%c%b 0 obj" % (end, numbers[-1])) for end in b"\r\n") if numbers else -1
    )
    if start < 0:
        return []
    info = body[start : start + 2**16].partition(b"endobj")[0]
    keys = [key.decode().replace("#20", " ") for key in re.findall(rb"/([\w.#-]+)\s*[(<]", info)]
    return [key for key in keys if key not in _NOT_CUSTOM]
