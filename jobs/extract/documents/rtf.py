"""Rich Text Format."""

import re

from striprtf.striprtf import rtf_to_text

from jobs.extract.documents.document import DAMAGED, ParsedFile, UnreadableFile, document
from jobs.extract.documents.metadata import Fields
from jobs.extract.documents.raw_file import RawFile

# Striprtf skips headers, footers, footnotes and text boxes, and ends each table cell with a bar.
_PARAGRAPHS = re.compile(
    r"(?<!\\)(?:\\\*)?\\(?:(?:header|footer)[lrf]?|footnote|shp(?:inst|txt)?|(?:nest)?cell)\b"
)
_CODE_PAGE = re.compile(r"\\ansicpg\d+")
_NAMES = {name: name for name in ("title", "author", "subject", "keywords")} | {
    "doccomm": "description"
}
_VALUE = r"((?:[^{}\\]|\\.)*+)\}"
_FIELD = re.compile(rf"\{{\\({'|'.join(_NAMES)})\b ?{_VALUE}")
_CUSTOM = re.compile(rf"\{{\\propname ?{_VALUE}\\proptype\d+\s*\{{\\staticval ?{_VALUE}")
_TIME = re.compile(r"\\(creatim|revtim)\\yr(\d+)\\mo(\d+)\\dy(\d+)\\hr(\d+)\\min(\d+)")


def read_rtf(file: RawFile) -> ParsedFile:
    source = file.body.decode("cp1252", "replace").lstrip()
    if not source.startswith("{\\rtf"):
        raise UnreadableFile(DAMAGED)
    return document([_plain(source)], _properties(source))


def _plain(source: str) -> str:
    # The space keeps striprtf from adding each link's address to the text.
    source = _PARAGRAPHS.sub(r"\\par ", source).replace("\\fldinst{", "\\fldinst {")
    text = rtf_to_text(source, errors="replace")  # type: ignore[no-untyped-call]
    # Emoji arrive as two surrogates.
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "ignore")


def _properties(source: str) -> Fields:
    code_page = found[0] if (found := _CODE_PAGE.search(source)) else ""

    def plain(value: str) -> str:
        return _plain(f"{{\\rtf1{code_page} {value}}}")

    # Of a value given twice, the second is in Unicode.
    for name, value in dict(_FIELD.findall(source)).items():
        yield _NAMES[name], plain(value)
    for name, value in _CUSTOM.findall(source):
        yield plain(name), plain(value)
    for name, *numbers in _TIME.findall(source):
        moment = "{:0>4}-{:0>2}-{:0>2}T{:0>2}:{:0>2}".format(*numbers)
        yield "created" if name == "creatim" else "modified", moment
