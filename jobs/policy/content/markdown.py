"""A stored text as Markdown: CommonMark, with GitHub's tables."""

import re
from collections.abc import Iterable, Sequence

from jobs.policy.content.structure import CELL_SEPARATOR, Block, BlockKind, blocks

# Only what a parser could take for markup is escaped, so that the result reads well as it is.
_INLINE_MARKUP = re.compile(
    r"""[\\`~*_<&(] (?:
          (?<=\\)(?![^\W_])          # a backslash before a sign
        | (?<=`)
        | (?<=~~) | (?<=~)(?=~)
        | (?<=\*)(?:(?<![ ]\*)|(?![ ]))        # a star, unless it stands between spaces
        | (?<=_)(?:(?<![^\W_]_)|(?![^\W_]))    # an underscore, unless it stands inside a word
        | (?<=<)(?=\S)
        | (?<=&)(?=\#?\w+;)
        | (?<=\]\()
    )""",
    re.VERBOSE,
)
_BLOCK_MARKUP = re.compile(r"(?:\d{1,9}(?=[.)](?: |$)))|(?=[#>+=:|-]|\[.*\]:)")
_CLOSING_SIGNS = re.compile(r"(?<![^ ])#(?=#*$)")
_BACKTICKS = re.compile(r"`{3,}")


def markdown(text: str, structure: str) -> str:
    return markdown_of(blocks(text, structure))


def markdown_of(chosen: Iterable[Block]) -> str:
    parts: list[str] = []
    indents: list[str] = []  # of the text of each open item
    was_item = False
    for block in chosen:
        is_item = block.kind == BlockKind.ITEM
        depth = 0 if block.kind == BlockKind.HEADING else block.depth
        # An item that directly follows another needs no empty line, unless it begins an inner
        # list at a number other than 1.
        is_tight = is_item and was_item and (depth <= len(indents) or block.label in ("", "1"))
        del indents[depth - 1 if is_item else depth :]
        indent = "".join(indents)
        lines = _lines(block)
        if is_item:
            indents.append(" " * (lines[0].index(" ") + 1))
        parts.append("\n" if is_tight else "\n\n")
        parts.append("\n".join([line and indent + line for line in lines] if indent else lines))
        was_item = is_item
    return "".join(parts[1:])


def _lines(block: Block) -> list[str]:
    kind, lines, depth, label = block
    match kind:
        case BlockKind.PAGE:
            return [f"<!-- page {label} -->"]
        case BlockKind.CODE:
            longest = max(map(len, _BACKTICKS.findall("\n".join(lines))), default=2)
            fence = "`" * (longest + 1)
            return [fence + label.replace("`", ""), *lines, fence]
        case BlockKind.TABLE:
            return _table(lines)
        case BlockKind.HEADING:
            return ["#" * depth + " " + _CLOSING_SIGNS.sub(r"\\#", _escaped(lines[0]))]
        case BlockKind.ITEM:
            return [f"{label + '.' if label else '-'} {_paragraph(lines[0])}"]
        case BlockKind.QUOTE:
            return [f"> {_paragraph(lines[0])}"]
        case BlockKind.PARAGRAPH:
            return [_paragraph(lines[0])]


def _table(lines: Sequence[str]) -> list[str]:
    """The first row is the header. It must be as wide as the widest, and the others need not."""
    rows = [
        [_escaped(cell).replace("|", r"\|") for cell in line.split(CELL_SEPARATOR)]
        for line in lines
    ]
    width = max(map(len, rows))
    header = rows[0] + [""] * (width - len(rows[0]))
    return [f"| {' | '.join(row)} |" for row in (header, ["---"] * width, *rows[1:])]


def _paragraph(line: str) -> str:
    line = _escaped(line)
    start = _BLOCK_MARKUP.match(line)
    return f"{start[0]}\\{line[start.end() :]}" if start else line


def _escaped(line: str) -> str:
    return _INLINE_MARKUP.sub(_with_backslash, line)


def _with_backslash(sign: re.Match[str]) -> str:
    return "\\" + sign[0]
