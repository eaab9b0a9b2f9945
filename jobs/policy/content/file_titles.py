"""Telling a file's real title from what a program has left in its place."""

import codecs
import contextlib
import re

from jobs.policy.common.text import one_line
from jobs.policy.content.escapes import is_garbled, unescaped

_PLACEHOLDERS = (
    r"(untitled|new)[ -]?(document|presentation|spreadsheet|form|drawing)|untitled( design)?",
    r"no (slide )?title|title|unknown( title)?|none|null|anonymous|unspecified|default|about:blank",
    r"unbenannt|ohne titel|kein folientitel|sans (titre|nom)|sin t[ií]tulo|senza titolo|naamloos",
    r"sem t[ií]tulo|bez tytułu|namnlös|без (названия|имени)|無題|无标题|未命名",
    r"名称未設定|제목 없음",
    r"powerpoint[ -]?(presentation|präsentation|presentatie|演示文稿|簡報|プレゼンテーション)",
    r"(présentation|presentación|presentazione|apresentação|prezentacja|презентация)"
    r"( de| do| standard di| di| programu)? powerpoint",
    r"word document|do[ck]ument[o]?|presentation|präsentation|book|sheet|mappe|classeur",
    r"slide|folie|diapositiv[ae]|dia|слайд|幻灯片|スライド",
    r"layout|mise en page|maquetación|print|full page (photo|fax)( print)?",
    r"scan|scanned (document|image)|image|(document |report )?title here|\[(document )?title\]",
)
_PLACEHOLDER = re.compile(
    rf"\(?({'|'.join(_PLACEHOLDERS)})[ _-]?\d{{0,2}}\)?"
    r"|\(?microsoft®? (office )?(word|powerpoint|excel|visio|publisher|project|outlook) [-–] .*"
    # What scanners and cameras call their files.
    r"|(scan|img|dsc|sk?m(bt)?_|km_)[ _-]?c?\d[\d_ .e-]{3,}|(camscanner|adobe scan) .*",
    re.IGNORECASE,
)
_OF_LAYOUTS = "indd|indb|idml|qxd|qxp|p65|pmd|pm[56]|cdr|sla|afpub|psd|eps|dvi|dwg"
_OF_DOCUMENTS = "do[ct][xm]?|pp[ts][xm]?|xls[xmb]?|od[tspg]|rtf|wpd|pdf|vsdx?|tiff?|jpe?g|png"
# Titles end in these too, as in “Using robots.txt”.
_OF_ANYTHING = "ai|fm|ps|pub|tex|txt|html?|tmp|book|pages"
_OF_AN_EXPORT = re.compile(
    rf"(?i)microsoft®? (?:office )?\w+ [-–] .*\.(?:{_OF_DOCUMENTS})|.*\S\.(?:{_OF_LAYOUTS})"
    r"|untitled(?: document| page)?(?:[ -]\d+)?|unbenanntes dokument|new page \d+"
)
_FILE_NAME = re.compile(
    rf"\S\.({_OF_LAYOUTS})(?![^\W_])|^\S+\.({_OF_DOCUMENTS}|{_OF_ANYTHING})$"
    r"|^([a-z]:[\\/]|\\\\\w|file:/)|[:_](layout|mise en page) \d+$",
    re.IGNORECASE,
)
_DOCUMENT_NAME = re.compile(rf"\S\.({_OF_DOCUMENTS})\s*$", re.IGNORECASE)

_OCTAL = re.compile(r"\\([0-3][0-7]{2})")
_HEX_STRING = re.compile(r"<((?:[0-9a-f]{2}){4,})>|(feff(?:[0-9a-f]{4})+)", re.IGNORECASE)
_GARBLED = re.compile(r"^(þÿ|ÿþ)|\\[0-3][0-7]{2}|\\x[0-9a-fA-F]{2}|^[?\s._-]*$")
_LONGEST = 2000


def real_title(title: str) -> str:
    """The title with its escapes undone, or "" if the file's name would say more."""
    title = one_line(_repaired(title[:_LONGEST].strip()))
    is_useless = _GARBLED.search(title) or _PLACEHOLDER.fullmatch(title) or _FILE_NAME.search(title)
    return "" if is_useless or is_garbled(title) else title


def is_left_by_an_editor(title: str) -> bool:
    """Whether a web page still bears the title that its editor or layout program gave it."""
    return _OF_AN_EXPORT.fullmatch(title.strip()) is not None


def names_a_document(title: str) -> bool:
    """Whether it ends as a file's name does. A mail's subject may, but a PDF's title should not."""
    return bool(_DOCUMENT_NAME.search(title))


def _repaired(title: str) -> str:
    with contextlib.suppress(UnicodeError):
        if found := _HEX_STRING.fullmatch(title):
            title = "\ufffd"  # unless it decodes
            title = _decoded(bytes.fromhex(found[1] or found[2]))
        elif _OCTAL.search(title) or title.startswith(("þÿ", "ÿþ")):
            title = _decoded(_OCTAL.sub(lambda at: chr(int(at[1], 8)), title).encode("latin-1"))
    return unescaped(title)


def _decoded(data: bytes) -> str:
    if data.startswith((codecs.BOM_UTF16_BE, codecs.BOM_UTF16_LE)):
        return data.decode("utf-16")
    return data.decode()
