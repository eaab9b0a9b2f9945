"""PDF files."""

import re
from contextlib import closing, suppress
from ctypes import c_ushort, sizeof

from pypdfium2 import PdfDocument, PdfiumError, raw

from jobs.extract.documents.document import DAMAGED, LOCKED, ParsedFile, UnreadableFile, parsed
from jobs.extract.documents.metadata import Fields
from jobs.extract.documents.pdf_annotations import annotations_of
from jobs.extract.documents.pdf_direction import in_reading_order
from jobs.extract.documents.pdf_headings import PdfHeading, outline_of, placed, tagged_on
from jobs.extract.documents.pdf_objects import needs_ocr
from jobs.extract.documents.raw_file import RawFile
from jobs.extract.text_writer import TextWriter
from jobs.policy.content.file_titles import names_a_document
from jobs.policy.content.scans import FoundScan

_DATES = {"CreationDate": "created", "ModDate": "modified"}
_DATE = re.compile(r"(?:D:)?(\d{8})(?:(\d{4,6})(Z|[+-]\d\d'?(?:\d\d)?)?)?")
_STANDARD = ("Title", "Author", "Subject", "Keywords")
_NOT_CUSTOM = {*_STANDARD, *_DATES, "Creator", "Producer", "Trapped", "PTEX.Fullbanner"}
_LIGATURES = str.maketrans({"ﬀ": "ff", "ﬁ": "fi", "ﬂ": "fl", "ﬃ": "ffi", "ﬄ": "ffl", "ﬆ": "st"})
# Word's bullets are letters of the fonts Symbol and Wingdings, which Unicode has no meaning for.
_BULLET = re.compile("^[\uf020-\uf0ff](?= )", re.MULTILINE)
# What pdfium puts in place of a hyphen and the line break after it.
_BROKEN_WORD = "\ufffe"


def read_pdf(file: RawFile) -> ParsedFile:
    try:
        pdf = PdfDocument(file.body)
    except PdfiumError as error:
        locked = error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY)
        raise UnreadableFile(LOCKED if locked else DAMAGED) from None
    writer, scanned, lost = TextWriter(), [], 0
    with closing(pdf):
        with suppress(PdfiumError):
            pdf.init_forms()
        outline, count = outline_of(pdf), len(pdf)
        for index in range(count):
            writer.page(index + 1)
            try:
                if _write_page(writer, pdf, index, outline.get(index, [])):
                    scanned.append(index + 1)
            except PdfiumError:
                lost += 1
        found = parsed(writer, _properties(pdf, file.body))
    if lost and not (found.text or scanned):
        raise UnreadableFile(DAMAGED)
    notes = [f"Pages left out for being damaged: {lost:,}."] if lost else []
    if scanned:
        notes.append(f"Scanned pages: {len(scanned):,} of {count:,}.")
    return found._replace(
        note=" ".join(notes) or found.note,
        # pdfium repairs a file that was cut off, and says nothing of it.
        is_damaged=lost > 0 or b"%%EOF" not in file.body.rstrip(b"\0")[-1024:],
        scans=(FoundScan.of(file.body, scanned),) if scanned else (),
    )


def _write_page(
    writer: TextWriter, pdf: PdfDocument, index: int, outline: list[PdfHeading]
) -> bool:
    """Returns whether the page needs OCR."""
    with closing(pdf[index]) as page, closing(page.get_textpage()) as characters:
        text = in_reading_order(characters)
        tagged = tagged_on(page, characters) if raw.FPDFCatalog_IsTagged(pdf) else []
        lines = _BULLET.sub("•", text).replace(_BROKEN_WORD, "").translate(_LIGATURES).splitlines()
        _write_lines(writer, lines, placed(lines, tagged) or placed(lines, outline))
        for added in annotations_of(page):
            writer.paragraphs(added)
        return needs_ocr(page, characters, text)


def _write_lines(
    writer: TextWriter, lines: list[str], headings: dict[int, tuple[int, int]]
) -> None:
    first = 0
    while first < len(lines):
        if first in headings:
            level, count = headings[first]
            end = first + count
            writer.heading(" ".join(lines[first:end]), level)
        else:
            end = first + 1
            # A PDF knows only lines. One that starts in lower case continues a paragraph.
            while end < len(lines) and lines[end][:1].islower() and end not in headings:
                end += 1
            writer.paragraph(" ".join(lines[first:end]))
        first = end


def _properties(pdf: PdfDocument, body: bytes) -> Fields:
    for key in (*_STANDARD, *_custom_keys(body)):
        value = _value(pdf, key)
        if not (key == "Title" and names_a_document(value)):
            yield key, value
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
