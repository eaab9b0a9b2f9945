"""Arabic and Hebrew words in a PDF, which pdfium gives backwards if a browser has printed them."""

import re

from pypdfium2 import PdfTextPage, raw

_RIGHT_TO_LEFT = re.compile("[\u05b0-\u05f2\u0620-\u065f\u066e-\u06d3]{2,}")


def in_reading_order(characters: PdfTextPage) -> str:
    """The page's text. A word is turned round if its first letter stands left of its last."""
    text = characters.get_text_range()
    done = units = 0  # pdfium counts in UTF-16

    def turned(word: re.Match[str]) -> str:
        nonlocal done, units
        units += len(text[done : word.start()].encode("utf-16-le")) // 2
        done = word.start()
        first, last = (
            raw.FPDFText_GetCharIndexFromTextIndex(characters, at)
            for at in (units, units + len(word[0]) - 1)
        )
        if min(first, last) < 0 or raw.FPDFText_GetCharAngle(characters, first):
            return word[0]
        is_backwards = characters.get_charbox(first)[2] < characters.get_charbox(last)[0] + 1
        return word[0][::-1] if is_backwards else word[0]

    return _RIGHT_TO_LEFT.sub(turned, text)
