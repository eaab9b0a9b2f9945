"""The process that recognises one scan, so that a scan can hang or crash only that.

It reads an order from standard input, and writes a line of JSON for each page that it has done.
"""

import contextlib
import json
import os
import pickle
import resource
import signal
import sys
from collections.abc import Callable, Iterator
from functools import cache
from io import BytesIO

from PIL import Image, UnidentifiedImageError
from pypdfium2 import PdfDocument

from jobs.extract.ocr import pictures, tesseract
from jobs.extract.ocr.order import OcrOrder, PageAnswer
from jobs.extract.ocr.tesseract import Tesseract, TesseractUnusable, UnrecognisedPage
from jobs.policy.common.limits import Limits, variable
from jobs.policy.common.text import one_line

_NICENESS = 15


def _answers(order: OcrOrder) -> Iterator[PageAnswer]:
    body, numbers, languages, limits = order
    program, pdf = tesseract.find(languages), cache(lambda: PdfDocument(body))

    def draw(number: int) -> pictures.Picture:
        with contextlib.suppress(UnidentifiedImageError):
            return pictures.of_image(body, number, limits)
        return pictures.of_pdf(pdf(), number, limits)

    for number in numbers:
        try:
            yield PageAnswer(number, program.read(*_drawn(draw, number, limits), limits))
        except UnrecognisedPage as error:
            _try_a_blank_page(program)
            yield PageAnswer(number, problem=str(error))


def _drawn(
    draw: Callable[[int], pictures.Picture], number: int, limits: Limits
) -> tuple[bytes, int]:
    # The timer's default action ends the process, which also stops a decoder stuck in C.
    signal.setitimer(signal.ITIMER_PROF, limits.ocr_page_seconds)
    try:
        image, dpi = draw(number)
        return _encoded(image), dpi
    except UnrecognisedPage:
        raise
    except Exception as error:
        cause = one_line(str(error))[:200].rstrip(".") or type(error).__name__
        raise UnrecognisedPage(
            f"It cannot be drawn ({cause}). It is damaged, or needs more than "
            f"{limits.extract_mb:,} MB ({variable('extract_mb')})."
        ) from None
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)


def _encoded(image: Image.Image) -> bytes:
    image.save(file := BytesIO(), "PPM")
    return file.getvalue()


def _try_a_blank_page(program: Tesseract) -> None:
    """If even that fails, it is the installation that is at fault, and not the scan."""
    try:
        program.read(_encoded(Image.new("L", (100, 100), "white")), 0, Limits(ocr_page_seconds=5))
    except UnrecognisedPage as error:
        raise TesseractUnusable(f"Tesseract cannot even read a blank page. {error}") from None


def _end_with_the_worker() -> None:
    worker = os.getppid()

    def look(*_: object) -> None:
        if os.getppid() != worker:
            os.killpg(os.getpid(), signal.SIGKILL)

    signal.signal(signal.SIGALRM, look)
    signal.setitimer(signal.ITIMER_REAL, 0.5, 0.5)


def main() -> None:
    os.nice(_NICENESS)
    _end_with_the_worker()
    order = pickle.load(sys.stdin.buffer)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with contextlib.suppress(ValueError, OSError):  # macOS does not enforce this limit
        resource.setrlimit(resource.RLIMIT_AS, (order.limits.extract_mb * 2**20,) * 2)
    try:
        for answer in _answers(order):
            print(json.dumps(answer), flush=True)
    except TesseractUnusable as error:
        print(json.dumps(PageAnswer(0, problem=str(error))), flush=True)


if __name__ == "__main__":
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    main()
