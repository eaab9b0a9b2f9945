"""The compressed RTF that Outlook keeps a body in. It often wraps HTML ([MS-OXRTFEX])."""

from compressed_rtf import decompress

from jobs.extract.containers.mail import html_body
from jobs.extract.documents import RawFile, read_document
from jobs.extract.documents.document import DAMAGED, ParsedFile, UnreadableFile
from jobs.extract.documents.rtf.tokens import tokens
from jobs.policy.common.limits import Limits

_NO_TEXT = ("*", "fonttbl", "colortbl", "stylesheet", "pict", "pntext")
_MOST_EXPANSION = 8  # 17 bytes from a reference of 2, and its bit in a byte of flags
_HEADER_BYTES = 200


def rtf_body(compressed: bytes, limits: Limits) -> ParsedFile:
    if len(compressed) * _MOST_EXPANSION > limits.body_bytes:
        raise UnreadableFile(DAMAGED)
    try:
        rtf: bytes = decompress(compressed)
    except Exception:  # it raises nothing more specific
        raise UnreadableFile(DAMAGED) from None
    if b"\\fromhtml" in rtf[:_HEADER_BYTES]:
        return html_body(_wrapped_html(rtf))
    found = read_document("rtf", RawFile(rtf.rstrip(b"\0"), limits))
    if not isinstance(found, ParsedFile) or found.is_damaged:
        raise UnreadableFile(DAMAGED)
    return found


def _wrapped_html(rtf: bytes) -> str:
    """The tags stand in groups of their own, and what only RTF needs is switched off and on."""
    is_skipped = is_only_rtf = False
    outer: list[tuple[bool, bool]] = []
    pieces = []
    for token in tokens(rtf):
        match token:
            case str() | ("par", _) if not (is_skipped or is_only_rtf):
                pieces.append(token if isinstance(token, str) else "\n")
            case "{", _:
                outer.append((is_skipped, is_only_rtf))
            case "}", _ if outer:
                is_skipped, is_only_rtf = outer.pop()
            case "htmltag", _:
                is_skipped = is_only_rtf = False
            case "htmlrtf", number:
                is_only_rtf = number != 0
            case word, _ if word in _NO_TEXT:
                is_skipped = True
    return "".join(pieces)
