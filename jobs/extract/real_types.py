"""What a file is, going by its bytes, by what it is declared to be, and by its name."""

import re

from jobs.extract.documents import recognise
from jobs.policy.common.decoding import UTF_8, decode
from jobs.policy.content.secret_files import stores_secrets
from jobs.policy.scope.file_types import TEXT_TYPES, ending_of

TNEF_SIGNATURE = b"\x78\x9f\x3e\x22"

_ZIP_SIGNATURES = (b"PK\x03\x04", b"PK\x05\x06")
_PICTURE_SIGNATURES = (b"\x89PNG", b"GIF8", b"\xff\xd8\xff")
_BINARY_SIGNATURES = (*_ZIP_SIGNATURES, *_PICTURE_SIGNATURES, b"\x1f\x8b\x08", b"\xd0\xcf\x11\xe0")
_CONTROLS = re.compile(r"[\x00-\x07\x0e-\x1a\x1c-\x1f]")
_HTML = re.compile(r"\s*<(?:!doctype html|html|head|body)\b", re.IGNORECASE)
_TABLE = re.compile(r"<table\b", re.IGNORECASE)
_XHTML = re.compile(r"(?:\s++|<[?!][^>]*+>)*+<html\b")
_MAIL = re.compile(
    r"(?:[\w-]++:.*+\n(?:[ \t].*+\n)*+)*?(?:mime-version|message-id|received):", re.IGNORECASE
)
# Graphviz and message catalogues use these endings for text.
_ALSO_OF_TEXT = ("dot", "msg")
# Programs give these endings to any text that Word or Excel is to open.
_EXPORTED_AS = {"doc": "txt", "xls": "csv"}
_HEAD_BYTES = 4096


def real_type(declared: str, name: str, body: bytes) -> str:
    """The key in OFFERED_TYPES, or "". A JAR and its like are no ZIP archives."""
    found = recognise(body)
    if found == "encrypted":
        return declared if declared in ("xlsx", "xlsb", "pptx") else "docx"
    if found:
        return found
    if body.startswith(TNEF_SIGNATURE):
        return "msg"
    if declared in TEXT_TYPES:
        return "html" if declared == "xml" and _XHTML.match(_head(body)) else declared
    head, ending = _head(body), ending_of(name)
    if _HTML.match(head):
        return "html"
    if _MAIL.match(head):  # such as what a wiki exports "to Word"
        return "eml"
    if declared in _EXPORTED_AS and head.lstrip().startswith("<"):
        if "urn:schemas-microsoft-com:office" in head or "microsoft.com/office/" in head:
            return "html" if "<html" in head else "xml"
        if _TABLE.search(head):
            return "html"
    if declared == "xls" and "\t" in head.partition("\n")[0].strip() and not is_binary(body):
        return "csv"
    if ending in _ALSO_OF_TEXT and not is_binary(body):
        return "txt"
    is_zip = body.startswith(_ZIP_SIGNATURES) and ending in ("", "zip")
    return declared or ("zip" if is_zip else "")


def stored_type(declared: str, path: str, body: bytes) -> str:
    """`real_type` for a file in a folder or an archive, where a README has no ending.

    Settings such as `.netrc`, and keys, have none either. Their secrets stay out of the index.
    """
    name = path.rpartition("/")[2]
    file_type = real_type(declared, name, body)
    if body and not is_binary(body):
        if file_type in _EXPORTED_AS:
            return _EXPORTED_AS[file_type]
        if not (file_type or ending_of(name)):
            file_type = "txt"
    if file_type == "txt" and stores_secrets(path, _head(body)):
        return "other"
    return file_type or "other"


def is_binary(body: bytes, content_type: str = "") -> bool:
    """Random bytes are one tenth control characters; a real page may hold a stray one."""
    sample = _head(body, content_type)[:1024]
    controls = len(_CONTROLS.findall(sample))
    return body.startswith(_BINARY_SIGNATURES) or (controls >= 8 and controls > len(sample) * 0.04)


def _head(body: bytes, content_type: str = "") -> str:
    """Only ASCII is looked for, so the charset need not be guessed."""
    head = body[:_HEAD_BYTES]
    return decode(head, content_type if "charset" in content_type.lower() else UTF_8).text
