"""What is drawn on a PDF's page, as far as OCR and headings need to know."""

from collections.abc import Callable, Iterator
from ctypes import POINTER, c_ushort, cast, create_string_buffer
from typing import Any, NamedTuple

from pypdfium2 import PdfPage, PdfTextPage, raw

from jobs.policy.content.scans import MOST_CHARACTERS, PageLook, is_a_scan

_DEEPEST = 15
_MARGIN = 0.12


class Drawn(NamedTuple):
    """`scale`: by how much the groups around it enlarge its area."""

    handle: Any
    kind: int
    scale: float


def wide_text(getter: Callable[..., int], *arguments: Any) -> str:
    """Calls a function of pdfium that fills a buffer with UTF-16, and returns the size needed."""
    if (size := getter(*arguments, None, 0)) <= 2:
        return ""
    buffer = create_string_buffer(size)
    getter(*arguments, cast(buffer, POINTER(c_ushort)), size)
    return buffer.raw[:-2].decode("utf-16-le", "ignore")


def drawn_on(page: PdfPage) -> Iterator[Drawn]:
    for index in range(raw.FPDFPage_CountObjects(page)):
        yield from _within(raw.FPDFPage_GetObject(page, index), 1, _DEEPEST)


def _within(handle: Any, scale: float, levels: int) -> Iterator[Drawn]:
    if (kind := raw.FPDFPageObj_GetType(handle)) != raw.FPDF_PAGEOBJ_FORM:
        yield Drawn(handle, kind, scale)
    elif levels:
        scale *= _area(handle)
        for index in range(raw.FPDFFormObj_CountObjects(handle)):
            yield from _within(raw.FPDFFormObj_GetObject(handle, index), scale, levels - 1)


def _area(handle: Any) -> float:
    """What its matrix makes of a unit square, which is what a picture fills."""
    matrix = raw.FS_MATRIX()
    raw.FPDFPageObj_GetMatrix(handle, matrix)
    return float(abs(matrix.a * matrix.d - matrix.b * matrix.c))


def needs_ocr(page: PdfPage, characters: PdfTextPage, text: str) -> bool:
    if (count := _count(text)) > MOST_CHARACTERS:
        return False
    left, bottom, right, top = page.get_bbox()
    across, up = (right - left) * _MARGIN / 2, (top - bottom) * _MARGIN
    body = characters.get_text_bounded(left + across, bottom + up, right - across, top - up)
    area, shapes, has_hidden_text = 0.0, 0, False
    for handle, kind, scale in drawn_on(page):
        if kind == raw.FPDF_PAGEOBJ_IMAGE:
            area += scale * _area(handle)
        elif kind == raw.FPDF_PAGEOBJ_TEXT:
            mode = raw.FPDFTextObj_GetTextRenderMode(handle)
            has_hidden_text |= mode == raw.FPDF_TEXTRENDERMODE_INVISIBLE
        else:
            shapes += 1
    pictured = area / max((right - left) * (top - bottom), 1)
    return is_a_scan(PageLook(count, _count(body), pictured, shapes, has_hidden_text))


def _count(text: str) -> int:
    return sum(map(len, text.split()))
