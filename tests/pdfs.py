"""PDFs and pictures for the tests of reading and of OCR."""

import zlib
from io import BytesIO

from PIL import Image, ImageDraw, ImageFont


def picture(words, size=(1000, 400), mode="L", paper="white"):
    image = Image.new(mode, size, paper)
    ImageDraw.Draw(image).multiline_text((60, 60), words, "black", ImageFont.load_default(44))
    return image


def encoded(image, kind, **options):
    image.save(file := BytesIO(), kind, **options)
    return file.getvalue()


def stream(data, keys=""):
    return f"<<{keys}/Length {len(data)}>>stream\n{data}\nendstream"


def shown(*lines, at=(40, 80), mode=0):
    words = " T* ".join(f"({line}) Tj" for line in lines)
    return f"BT /F 6 Tf 8 TL {mode} Tr {at[0]} {at[1]} Td {words} ET "


def sheet(content="", scan=None, share=1.0, keys=""):
    """A page of 240 by 96 points. The picture with the words `scan` covers `share` of it."""
    return content, scan, share, keys


def pdf(*sheets, catalog="", objects=(), title=""):
    """`objects` get the numbers from 4 on, and each page the next three after those."""
    first = 4 + len(objects)
    kids = " ".join(f"{first + 3 * n} 0 R" for n in range(len(sheets)))
    parts = [
        f"<</Type/Catalog/Pages 2 0 R{catalog}>>",
        f"<</Type/Pages/Kids[{kids}]/Count {len(sheets)}/MediaBox[0 0 240 96]>>",
        f"<</Title({title})>>",
        *objects,
    ]
    for content, scan, share, keys in sheets:
        own, font = len(parts) + 1, "<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>"
        dots = zlib.compress(picture(scan).tobytes()).decode("latin-1") if scan else ""
        drawn = f"q {240 * share} 0 0 96 0 0 cm /I Do Q " if scan else ""
        parts += [
            f"<</Type/Page/Parent 2 0 R/Contents {own + 1} 0 R{keys}"
            f"/Resources<</Font<</F {font}>>/XObject<</I {own + 2} 0 R>>>>>>",
            stream(drawn + content),
            stream(
                dots,
                "/Subtype/Image/Width 1000/Height 400/ColorSpace/DeviceGray/BitsPerComponent 8"
                "/Filter/FlateDecode",
            ),
        ]
    file, table = "%PDF-1.4\n", f"xref\n0 {len(parts) + 1}\n0000000000 65535 f \n"
    for number, part in enumerate(parts, 1):
        table += f"{len(file):010} 00000 n \n"
        file += f"{number} 0 obj\n{part}\nendobj\n"
    end = (
        f"trailer<</Size {len(parts) + 1}/Root 1 0 R/Info 3 0 R>>\nstartxref\n{len(file)}\n%%EOF\n"
    )
    return (file + table + end).encode("latin-1")


def scanned(*pages, stamp=""):
    footer = shown(stamp, at=(40, 3)) if stamp else ""
    return pdf(*(sheet(footer, words) for words in pages), title="Minutes" if stamp else "")
