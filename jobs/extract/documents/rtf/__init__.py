"""Rich Text Format."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from jobs.extract.documents.document import DAMAGED, ParsedFile, UnreadableFile, parsed, partial
from jobs.extract.documents.flow import (
    PLAIN,
    Piece,
    TextRole,
    each_once,
    flat_text,
    role_of_style,
    written,
)
from jobs.extract.documents.raw_file import RawFile
from jobs.extract.documents.rtf.story import Story
from jobs.extract.documents.rtf.tokens import Token, tokens
from jobs.policy.content.structure import BlockKind

# Groups that hold no text, or repeat it for old programs. Newer ones say so with a star.
_SKIPPED = """
    colortbl filetbl fldinst fonttbl listoverridetable listtable nonesttables nonshppict objdata
    pict revtbl rxe shprslt sp tc txe xe
"""
_UNREAD = frozenset(_SKIPPED.split())
_READ_DESPITE_A_STAR = frozenset(
    ("cs", "ds", "ts", "s", "do", "shp", "shpgrp", "shpinst", "nesttableprops", "moMath", "mmath")
)
_BESIDE_THE_BODY = frozenset(("footnote", "annotation")) | {
    f"{side}{pages}" for side in ("header", "footer") for pages in ("", "l", "r", "f")
}
_NAMES = {name: name for name in ("title", "author", "subject", "keywords")} | {
    "doccomm": "description"
}
_TIMES = {"creatim": "created", "revtim": "modified"}
_BODY_LEVEL = 9
_DEEPEST_TABLE = 20


def read_rtf(file: RawFile) -> ParsedFile:
    body = file.body.removeprefix(b"\xef\xbb\xbf").lstrip()
    if not body.startswith(b"{\\rtf"):
        raise UnreadableFile(DAMAGED)
    walk = _RtfWalk()
    is_whole = walk.read(tokens(body))
    found = parsed(written(walk.pieces + each_once(walk.asides)), walk.fields.items())
    return found if is_whole else partial(found)


@dataclass
class _GroupState:
    """What holds between two braces. Text goes to `story`, and `finish` runs at the group's end."""

    story: Story
    is_deleted: bool = False
    style: int = 0
    outline_level: int = _BODY_LEVEL
    is_listed: bool = False
    list_level: int = 0
    table_depth: int = 0
    finish: Callable[[list[Piece]], object] | None = None
    holds_styles: bool = False


class _RtfWalk:
    def __init__(self) -> None:
        self.pieces: list[Piece] = []
        self.asides: list[list[Piece]] = []
        self.fields: dict[str, str] = {}
        self._groups: list[_GroupState] = []
        self._styles: dict[int, TextRole | None] = {}
        self._property = ""
        self._time: dict[str, int] = {}

    def read(self, source: Iterable[Token]) -> bool:
        """Whether the document came to its end."""
        skipped_depth, last, is_starred = 0, "", False
        for token in source:
            if isinstance(token, str):
                if not skipped_depth and not self._groups[-1].is_deleted:
                    self._groups[-1].story.line.append(token)
                last = last if token.isspace() else ""
                continue
            word, number = token
            if skipped_depth:
                skipped_depth += (word == "{") - (word == "}")
            elif word == "{":
                self._open()
            elif word == "}":
                self._close()
                if not self._groups:
                    return True
            elif not self._enter(word) and not self._format(word, number):
                is_unknown = is_starred and word not in _READ_DESPITE_A_STAR
                if (is_unknown or word in _UNREAD) and len(self._groups) > 1:
                    self._close()
                    skipped_depth = 1
            # A star marks its group only from the start.
            is_starred, last = (last, word) == ("{", "*"), word
        while self._groups:
            self._close()
        return False

    def _open(self) -> None:
        if not self._groups:
            self._groups.append(_GroupState(Story(), finish=self.pieces.extend))
            return
        outer = self._groups[-1]
        group = _GroupState(**vars(outer) | {"finish": None, "holds_styles": False})
        self._groups.append(group)
        if outer.holds_styles:
            self._divert(
                lambda name: self._styles.update({group.style: role_of_style(flat_text(name))})
            )

    def _close(self) -> None:
        group = self._groups.pop()
        if group.finish:
            group.finish(group.story.finished(self._role(group)))

    def _divert(self, finish: Callable[[list[Piece]], object]) -> None:
        """Gives the rest of the group a story of its own."""
        group = self._groups[-1]
        if group.finish:  # a writer has left out the braces
            group.finish(group.story.finished(self._role(group)))
        group.story, group.finish = Story(), finish
        _reset_paragraph(group)

    def _enter(self, word: str) -> bool:
        """Follows a word that says what its group holds, if it is one."""
        group = self._groups[-1]
        story = group.story
        match word:
            case _ if len(self._groups) == 1:
                return False
            case "shptxt" | "dptxbxtext":
                self._divert(story.boxes.extend)
            case "listtext" | "pntext":
                self._divert(lambda marker: setattr(story, "marker", flat_text(marker)))
            case "info" | "userprops" | "stylesheet" | "upr":
                self._divert(lambda _: None)
                group.holds_styles = word == "stylesheet"
            case "ud" if len(self._groups) > 2:  # it repeats in Unicode what `upr` began with
                group.story = self._groups[-3].story
            case "propname":
                self._divert(lambda name: setattr(self, "_property", flat_text(name)))
            case "staticval":
                self._divert(lambda value: self.fields.update({self._property: flat_text(value)}))
            case _ if word in _NAMES:
                self._divert(lambda value: self.fields.update({_NAMES[word]: flat_text(value)}))
            case _ if word in _TIMES:
                self._time = dict.fromkeys(("yr", "mo", "dy", "hr", "min"), 0)
                self._divert(lambda _: self.fields.update({_TIMES[word]: self._moment()}))
            case _ if word in _BESIDE_THE_BODY:
                self._divert(self.asides.append)
            case _:
                return False
        return True

    def _format(self, word: str, number: int | None) -> bool:
        """Follows a word that shapes paragraphs or tables, if it is one."""
        group, value = self._groups[-1], max(0, number or 0)
        story = group.story
        match word:
            case "par" | "sect":
                story.end_paragraph(self._role(group), group.table_depth)
            case "pard":
                _reset_paragraph(group)
            case "plain" | "deleted":
                group.is_deleted = word == "deleted" and number != 0
            case "s":
                group.style = value
            case "outlinelevel":
                group.outline_level = value
            case "ls":
                group.is_listed = value > 0
            case "ilvl":
                group.list_level = value
            case "intbl":
                group.table_depth = max(1, group.table_depth)
            case "itap":
                group.table_depth = min(value, _DEEPEST_TABLE)
            case "cell" | "nestcell":
                story.end_cell(
                    self._role(group), 1 if word == "cell" else max(2, group.table_depth)
                )
            case "row" | "nestrow":
                story.end_row(1 if word == "row" else max(2, group.table_depth))
            case "trowd":
                story.edges = []
            case "cellx":
                story.edges.append(value)
            case _ if word in self._time:
                self._time[word] = value
            case _:
                return False
        return True

    def _role(self, group: _GroupState) -> TextRole:
        if group.outline_level < _BODY_LEVEL:
            return TextRole(BlockKind.HEADING, group.outline_level + 1)
        listed = TextRole(BlockKind.ITEM, group.list_level + 1) if group.is_listed else PLAIN
        return (self._styles.get(group.style) if group.style else None) or listed

    def _moment(self) -> str:
        return "{yr:04}-{mo:02}-{dy:02}T{hr:02}:{min:02}".format_map(self._time)


def _reset_paragraph(group: _GroupState) -> None:
    group.style = group.list_level = group.table_depth = 0
    group.outline_level, group.is_listed = _BODY_LEVEL, False
