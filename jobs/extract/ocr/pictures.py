"""Turning one page of a scan into a grey picture of bounded size."""

import math
from contextlib import closing
from typing import NamedTuple

from PIL import Image, ImageOps
from pypdfium2 import PdfDocument, raw

from jobs.extract.documents.images import open_image
from jobs.extract.documents.pdf_objects import drawn_on
from jobs.extract.ocr.tesseract import UnrecognisedPage
from jobs.policy.common.limits import Limits, variable

_DPI = 300
_POINTS_AN_INCH = 72
_LONGEST_SIDE = 30_000  # Tesseract's own limit is a little higher
# A picture is decoded whole before it is scaled down. It may be this many times the limit.
_MOST_SHRINKING = 4


class Picture(NamedTuple):
    """`dpi` is 0 if it is not known."""

    image: Image.Image
    dpi: int = 0


def of_pdf(pdf: PdfDocument, number: int, limits: Limits) -> Picture:
    """The page without its text, which the document has already."""
    with closing(pdf[number - 1]) as page:
        for handle, kind, _ in drawn_on(page):
            if kind == raw.FPDF_PAGEOBJ_TEXT:
                raw.FPDFPageObj_SetIsActive(handle, False)
        scale = _DPI / _POINTS_AN_INCH
        width, height = page.get_size()
        scale *= (shrunk := _fitting(width * scale, height * scale, limits))
        bitmap = page.render(scale=scale, grayscale=True, draw_annots=False)
        return Picture(bitmap.to_pil().convert("L"), _DPI if shrunk == 1 else 0)


def of_image(body: bytes, number: int, limits: Limits) -> Picture:
    image = open_image(body)
    image.seek(number - 1)
    shrunk = _fitting(*image.size, limits)
    image.draft("L", (math.ceil(image.width * shrunk), math.ceil(image.height * shrunk)))
    if image.width * image.height > (most := limits.ocr_megapixels * _MOST_SHRINKING) * 1e6:
        raise UnrecognisedPage(
            f"It has more than {most:g} million pixels, which is {_MOST_SHRINKING} times "
            f"{variable('ocr_megapixels')}."
        )
    across, down = map(float, image.info.get("dpi", (0, 0)))
    # A fax has half as many dots down the page as across it.
    stretch = across / down if down and 1.5 < across / down < 2.5 else 1
    image = _grey(ImageOps.exif_transpose(image))
    shrunk = _fitting(image.width, image.height * stretch, limits)
    size = max(1, round(image.width * shrunk)), max(1, round(image.height * stretch * shrunk))
    return Picture(image.resize(size))


def _fitting(width: float, height: float, limits: Limits) -> float:
    """The factor, at most 1, that brings a picture within the limits."""
    by_area = math.sqrt(limits.ocr_megapixels * 1e6 / (width * height))
    return min(1, by_area, _LONGEST_SIDE / max(width, height))


def _grey(image: Image.Image) -> Image.Image:
    if image.mode.startswith("I"):  # 16 bits a pixel, which `convert` would cut off at 255
        return image.convert("I").point(lambda value: value / 256).convert("L")
    if image.has_transparency_data:
        paper = Image.new("RGBA", image.size, "white")
        image = Image.alpha_composite(paper, image.convert("RGBA"))
    return image.convert("L")
