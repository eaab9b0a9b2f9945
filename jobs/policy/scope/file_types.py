"""The kinds of file that can be read, and how to know them without looking inside."""

import re
from collections.abc import Collection
from typing import NamedTuple
from urllib.parse import unquote

from jobs.policy.addresses.urls import path_of
from jobs.policy.common.limits import Limits, variable


class _Kind(NamedTuple):
    label: str
    endings: str
    media_types: str


_OFFICE, _OPEN = (
    "application/vnd.openxmlformats-officedocument",
    "application/vnd.oasis.opendocument",
)
_SLIDES = f"{_OFFICE}.presentationml"
IMAGE = "image"
_KINDS = {
    "html": _Kind("Web pages (HTML)", "html htm xhtml", "text/html application/xhtml+xml"),
    "txt": _Kind("Plain text", "txt text log", "text/plain"),
    "md": _Kind("Markdown", "md markdown", "text/markdown text/x-markdown"),
    "csv": _Kind("CSV", "csv tsv", "text/csv text/tab-separated-values"),
    "xml": _Kind("XML", "xml", "application/xml text/xml"),
    "pdf": _Kind("PDF", "pdf", "application/pdf application/x-pdf"),
    "epub": _Kind("E-books (EPUB)", "epub", "application/epub+zip"),
    "docx": _Kind(
        "Word (DOCX)",
        "docx docm dotx dotm",
        f"{_OFFICE}.wordprocessingml.document {_OFFICE}.wordprocessingml.template",
    ),
    "doc": _Kind("Word (DOC)", "doc dot", "application/msword"),
    "odt": _Kind("OpenDocument text", "odt ott", f"{_OPEN}.text {_OPEN}.text-template"),
    "rtf": _Kind("Rich text (RTF)", "rtf", "application/rtf text/rtf"),
    "xlsx": _Kind(
        "Excel (XLSX)",
        "xlsx xlsm xltx xltm",
        f"{_OFFICE}.spreadsheetml.sheet {_OFFICE}.spreadsheetml.template",
    ),
    "xlsb": _Kind("Excel (XLSB)", "xlsb", "application/vnd.ms-excel.sheet.binary.macroenabled.12"),
    "xls": _Kind("Excel (XLS)", "xls xlt", "application/vnd.ms-excel"),
    "ods": _Kind(
        "OpenDocument sheets", "ods ots", f"{_OPEN}.spreadsheet {_OPEN}.spreadsheet-template"
    ),
    "pptx": _Kind(
        "PowerPoint (PPTX)",
        "pptx pptm ppsx ppsm potx potm",
        f"{_SLIDES}.presentation {_SLIDES}.slideshow {_SLIDES}.template",
    ),
    "ppt": _Kind("PowerPoint (PPT)", "ppt pps", "application/vnd.ms-powerpoint"),
    "odp": _Kind(
        "OpenDocument slides", "odp otp", f"{_OPEN}.presentation {_OPEN}.presentation-template"
    ),
    "eml": _Kind(
        "Mail (EML)", "eml mht mhtml", "message/rfc822 multipart/related application/x-mimearchive"
    ),
    "msg": _Kind("Outlook mail (MSG)", "msg oft", "application/vnd.ms-outlook"),
    "zip": _Kind("ZIP archives", "zip", "application/zip application/x-zip-compressed"),
    IMAGE: _Kind("Images, by OCR", "png jpg jpeg tif tiff", "image/png image/jpeg image/tiff"),
    "other": _Kind("Other files in folders, by name", "", ""),
}
OFFERED_TYPES = {name: kind.label for name, kind in _KINDS.items()}
# What a source reads by default. OCR on every photo would take long, so a source must ask for it.
FILE_TYPES = {name: label for name, label in OFFERED_TYPES.items() if name != IMAGE}
TEXT_TYPES = ("html", "txt", "md", "csv", "eml", "xml")
MAY_BE_LISTINGS = ("", "html", "txt", "xml")
# How `dump` wrote "all types" in 0.1.0. Nothing gives this order any more.
_ALL_OF_0_1_0 = "html txt md csv pdf docx pptx xlsx doc ppt xls odt ods rtf eml"

_BY_ENDING = {ending: name for name, kind in _KINDS.items() for ending in kind.endings.split()}
_BY_MEDIA_TYPE = {
    media: name for name, kind in _KINDS.items() for media in kind.media_types.split()
}
_NO_DOCUMENTS = (
    "image/",
    "audio/",
    "video/",
    "font/",
    "text/css",
    "text/javascript",
    "application/javascript",
)

# Addresses with these endings are never requested. Endings that the names of pages can also have
# (.js, .sh, .md) are not listed, so for those the Content-Type decides.
_NEVER_READ = """
    7z apk avi avif bmp bz2 deb dmg eot exe flac gif gz ico iso jar m4a m4v mkv mov mp3 mp4
    mpeg mpg msi ogg otf rar rpm svg tar tgz ttf wav webm webp wmv woff woff2 xz zst
"""
_ENDINGS = frozenset(_NEVER_READ.split())
_OF_OTHER_FILES = """
    action ashx asp aspx atom bak bat bin cfg cfm cgi conf css dat db dll dwg ics ini js json jsp
    lnk lock old orig php psd pst rss rst shtml sql swp tex tmp vsd vsdx yaml yml
"""
_OTHER_ENDINGS = frozenset(_OF_OTHER_FILES.split())
# A file with one of these, or with no ending, may be of any type.
_VAGUE_ENDINGS = frozenset(("ai", "asd", "bak", "bin", "dat", "old", "orig", "tmp", "wbk", "xlk"))
_ENDING = re.compile(r"(?![0-9]+\Z)[a-z0-9_-]{1,12}")


def with_new_types(listed: list[str]) -> list[str]:
    """Applying a YAML file that listed every type must not take the newer ones away."""
    return list(FILE_TYPES) if listed == _ALL_OF_0_1_0.split() else listed


def name_in(address: str) -> str:
    return unquote(path_of(address).rpartition("/")[2])


def ending_of(name: str) -> str:
    """In lower case. What follows the last dot in "Minutes 3.4.2024" is no ending."""
    _, dot, ending = name.lower().rpartition(".")
    return ending if dot and _ENDING.fullmatch(ending) else ""


def _ending(address: str) -> str:
    return ending_of(path_of(address).rpartition("/")[2])


def unwanted_ending(address: str, wanted: Collection[str], in_folder: bool = False) -> str:
    """The address's ending, if it marks a file that cannot be read or is not wanted."""
    file_type = _BY_ENDING.get(ending := _ending(address), "html")
    is_unwanted = file_type not in TEXT_TYPES and file_type not in wanted
    if in_folder and "other" in wanted and (file_type == IMAGE or ending in _ENDINGS):
        return ""
    return ending if is_unwanted or ending in _ENDINGS else ""


def unread_type(declared: str, wanted: Collection[str]) -> str:
    """The type of a file whose bytes were not fetched. Without OCR, an image has only its name."""
    return "other" if not declared or (declared == IMAGE and IMAGE not in wanted) else declared


def is_worth_opening(declared: str, name: str, wanted: Collection[str]) -> bool:
    """Whether a file in a folder or an archive may hold text that the source wants."""
    if declared:
        return declared in wanted
    return not (ending := ending_of(name)) or ending in _VAGUE_ENDINGS


def needs_reading(address: str, size: int, wanted: Collection[str], limits: Limits) -> bool:
    """Whether the bytes of a file in a folder are needed, or only its name."""
    is_wanted = is_worth_opening(type_by_ending(address), name_in(address), wanted)
    return is_wanted and size <= limits.body_bytes


def too_large(limits: Limits) -> str:
    return f"It is larger than {limits.body_mb:g} MB ({variable('body_mb')})"


def is_file_name(name: str) -> bool:
    """Whether a name has an ending that files have, and the names of servers hardly ever do."""
    _, dot, ending = name.lower().rpartition(".")
    return bool(dot) and (ending in _BY_ENDING or ending in _ENDINGS or ending in _OTHER_ENDINGS)


def media_type(content_type: str) -> str:
    return content_type.partition(";")[0].partition(",")[0].strip().lower()


def declared_type(content_type: str, address: str) -> str:
    """The key in OFFERED_TYPES, or "". The ending decides where servers are often wrong."""
    return _declared(content_type, _ending(address)) or ("" if media_type(content_type) else "html")


def member_type(content_type: str, name: str) -> str:
    """`declared_type` for an attachment or a file in an archive."""
    return _declared(content_type, ending_of(name))


def _declared(content_type: str, ending: str) -> str:
    by_header, by_ending = _BY_MEDIA_TYPE.get(media_type(content_type)), _BY_ENDING.get(ending, "")
    if by_header == "txt" and by_ending != "html":
        return by_ending or by_header
    if by_header in ("xml", "zip"):  # many formats are one of these underneath
        return by_ending or by_header
    if by_header == "xls" and by_ending == "csv":  # as Windows has it
        return by_ending
    return by_header or by_ending


def type_by_ending(address: str) -> str:
    return _BY_ENDING.get(_ending(address), "")


def may_be_wanted(content_type: str, address: str, wanted: Collection[str]) -> bool:
    """Whether a response is worth downloading. Any text may be a sitemap or a feed."""
    declared = declared_type(content_type, address)
    if declared in wanted and declared in (IMAGE, type_by_ending(address)):
        return True
    if media_type(content_type).startswith(_NO_DOCUMENTS):
        return False
    return declared in MAY_BE_LISTINGS or declared in wanted or type_by_ending(address) in wanted


def short_name(file_type: str, address: str) -> str:
    """A name such as "png", under which a skipped file is counted. It takes a media type too."""
    ending = _ending(address)
    subtype = file_type.rpartition("/")[2].partition("+")[0].removeprefix("x-")
    if subtype in ("", "octet-stream") or ending in ("css", "js"):
        return ending if ending.isascii() and ending.isalnum() and len(ending) < 9 else "unknown"
    return _BY_MEDIA_TYPE.get(file_type) or subtype[:40]


def not_listed(file_type: str) -> str:
    return f"Its type, {file_type or 'which is unknown'}, is not among the source’s file types."
