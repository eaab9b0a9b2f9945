"""Pictures, whose text only OCR can read."""

from io import BytesIO

from PIL import Image

from jobs.extract.documents.document import ParsedFile, WhyNoText, by_name
from jobs.extract.documents.raw_file import RawFile
from jobs.policy.content.scans import FoundScan

# The last three are found under the names of the others.
_FORMATS = ("PNG", "JPEG", "TIFF", "WEBP", "GIF", "BMP")
# An icon holds no line of text.
_LEAST_SIDES = (16, 80)

Image.MAX_IMAGE_PIXELS = None  # OCR has a limit of its own, and nothing else decodes a picture


def open_image(body: bytes) -> Image.Image:
    return Image.open(BytesIO(body), formats=_FORMATS)


def read_image(file: RawFile) -> ParsedFile:
    with open_image(file.body) as image:
        if min(image.size) < _LEAST_SIDES[0] or max(image.size) < _LEAST_SIDES[1]:
            return by_name(WhyNoText("It is too small to hold text", is_damaged=False))
        # The further frames of the other formats are an animation, or a camera's previews.
        count = getattr(image, "n_frames", 1) if image.format == "TIFF" else 1
    scan = FoundScan.of(file.body, list(range(1, count + 1)))
    return ParsedFile("", {}, "It is an image.", scans=(scan,))
