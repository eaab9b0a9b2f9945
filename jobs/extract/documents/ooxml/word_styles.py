"""What Word's styles and numbering make of a paragraph."""

import re
from contextlib import suppress
from dataclasses import dataclass

from lxml import etree

from jobs.extract.documents.archive import Archive, attribute, whole_number
from jobs.extract.documents.flow import PLAIN, ListCounter, TextRole, role_of_style
from jobs.extract.documents.ooxml.package import related
from jobs.policy.content.structure import BlockKind

_BODY_LEVEL = 9
_LONGEST_LINEAGE = 20
# Each of these styles is a list of its own, and only looks nested.
_NESTED_STYLE = re.compile(r"list (?:bullet|number) ([2-5])", re.IGNORECASE)


@dataclass
class ParagraphFormat:
    """What a paragraph or a style states, as it is written. "" is left to `style`."""

    style: str = ""
    outline_level: str = ""
    list_id: str = ""
    list_level: str = ""


class WordStyles:
    def __init__(self, archive: Archive, main: str) -> None:
        self._names: dict[str, str] = {}
        self._formats: dict[str, ParagraphFormat] = {}
        self._named_roles: dict[str, TextRole | None] = {}
        # For each list: which count it shares, and the first number of each numbered level.
        self._lists: dict[str, tuple[str, dict[int, int]]] = {}
        self._counter = ListCounter()
        with suppress(etree.XMLSyntaxError):  # the text is whole without them
            for part in related(archive, main, "styles"):
                self._read_styles(archive.tree(part))
            for part in related(archive, main, "numbering"):
                self._read_lists(archive.tree(part))

    def role(self, own: ParagraphFormat) -> TextRole:
        """Ask in the document's order, since this counts the items of lists."""
        style, outline, list_id, level = own.style, own.outline_level, own.list_id, own.list_level
        named = None
        for _ in range(_LONGEST_LINEAGE):
            if not style:
                break
            inherited = self._formats.get(style) or ParagraphFormat()
            outline = outline or inherited.outline_level
            list_id, level = list_id or inherited.list_id, level or inherited.list_level
            named, style = named or self._named_role(style), inherited.style
        if (outline_level := whole_number(outline, _BODY_LEVEL)) < _BODY_LEVEL:
            return TextRole(BlockKind.HEADING, outline_level + 1)
        if named and not (outline and named.kind == BlockKind.HEADING):
            return named
        if list_id in ("", "0"):
            return PLAIN
        key, starts = self._lists.get(list_id, (list_id, {}))
        index = min(whole_number(level), _BODY_LEVEL)
        item = self._counter.item(key, index + 1, starts.get(index))
        nested = _NESTED_STYLE.fullmatch(self._names.get(own.style, ""))
        return item._replace(depth=int(nested[1])) if nested else item

    def _named_role(self, style: str) -> TextRole | None:
        if style not in self._named_roles:
            self._named_roles[style] = role_of_style(self._names.get(style) or style)
        return self._named_roles[style]

    def _read_styles(self, root: etree._Element) -> None:
        for style in root.iterfind("{*}style"):
            key = attribute(style.attrib, "styleId")
            self._names[key] = _value(style, "{*}name")
            self._formats[key] = ParagraphFormat(
                _value(style, "{*}basedOn"),
                _value(style, "{*}pPr/{*}outlineLvl"),
                _value(style, "{*}pPr/{*}numPr/{*}numId"),
                _value(style, "{*}pPr/{*}numPr/{*}ilvl"),
            )

    def _read_lists(self, root: etree._Element) -> None:
        definitions = {
            attribute(definition.attrib, "abstractNumId"): {
                _index(level): whole_number(_value(level, "{*}start"), 1)
                for level in definition.iterfind("{*}lvl")
                if _value(level, "{*}numFmt") not in ("bullet", "none")
            }
            for definition in root.iterfind("{*}abstractNum")
        }
        for instance in root.iterfind("{*}num"):
            key, shared = attribute(instance.attrib, "numId"), _value(instance, "{*}abstractNumId")
            starts = definitions.get(shared, {})
            restarts = {
                _index(level): whole_number(start, 1)
                for level in instance.iterfind("{*}lvlOverride")
                if (start := _value(level, "{*}startOverride")) and _index(level) in starts
            }
            self._lists[key] = (key if restarts else f"shared {shared}", starts | restarts)


def _value(element: etree._Element, path: str) -> str:
    found = element.find(path)
    return "" if found is None else attribute(found.attrib, "val")


def _index(level: etree._Element) -> int:
    return whole_number(attribute(level.attrib, "ilvl"))
