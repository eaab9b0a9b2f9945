"""Reading and writing YAML. Reading works on its nodes, which know their lines.

Every scalar is read as text, and its key gives it a type. So 02:00 is no number, and `no` no false.
"""

import re
from collections.abc import Iterator
from typing import Any

import yaml

from jobs.config.values import Path, Problem, Values, key_of
from jobs.policy.common.text import one_line
from jobs.policy.imports.quota_list import ListError, numbered, read_list

_SINGLE = ("directory", "provider", "search")
SECTIONS = (
    "outputs",
    "teams",
    "sources",
    "quotas",
    "host_rules",
    "alert_channels",
    "promoted_results",
    *_SINGLE,
)
_NEEDS_KEYS = (
    "The file needs the key “quotas:”, “sources:”, “outputs:”, “host_rules:” or "
    "“alert_channels:”, with a list under it."
)
# An alias can stand for any number of values.
_MOST_VALUES = 5_000_000


class File:
    """`entries`: of each list but the quotas. `single`: the sections that are no lists.

    Reading raises ListError.
    """

    def __init__(self, text: str) -> None:
        source = "\n".join(line for _, line in numbered(text))
        self._lines: dict[Path, int] = {}
        try:
            sections = self._sections(_parsed(source))
            self.quotas = read_list(_quota_lines(sections.pop("quotas", None), source))
            self.single = {n: self._value(sections.pop(n), (n,)) for n in _SINGLE if n in sections}
            self.entries = {name: self._entries(name, node) for name, node in sections.items()}
        except RecursionError:
            raise ListError("It is not a YAML file, or an alias stands within itself.") from None

    def told(self, problem: Problem) -> str:
        path = problem.path
        line = next(
            self._lines[path[:n]] for n in range(len(path), 0, -1) if path[:n] in self._lines
        )
        return one_line(f"Line {line}: {key_of(path)}: {problem.message}")

    def _sections(self, root: yaml.Node | None) -> dict[str, yaml.Node]:
        if not isinstance(root, yaml.MappingNode):
            raise ListError(_NEEDS_KEYS)
        sections = {}
        for name, (key, value) in _pairs(root).items():
            if name in SECTIONS:
                sections[name] = value
            elif not name.startswith("x-"):  # a place for anchors
                raise _error(key, f"the key “{name:.40}” is not known. Use: {', '.join(SECTIONS)}.")
        return sections

    def _entries(self, name: str, node: yaml.Node) -> list[Any]:
        if not isinstance(entries := self._value(node, (name,)) or [], list):
            raise _error(node, f"{name}: give a list, with a - before each entry.")
        return entries

    def _value(self, node: yaml.Node, path: Path, key: yaml.Node | None = None) -> Any:
        self._lines[path] = (key or node).start_mark.line + 1
        if len(self._lines) > _MOST_VALUES:
            raise _error(node, f"the file stands for more than {_MOST_VALUES:,} values.")
        if isinstance(node, yaml.MappingNode):
            return {n: self._value(v, (*path, n), k) for n, (k, v) in _pairs(node).items()}
        if isinstance(node, yaml.SequenceNode):
            return [self._value(item, (*path, number)) for number, item in enumerate(node.value)]
        if not node.tag.startswith("tag:yaml.org"):
            raise _error(node, f"{key_of(path)}: a value that starts with ! needs quotes.")
        if "\ufffd" in node.value:
            raise _error(node, f"{key_of(path)}: it is unreadable. Save the file as UTF-8.")
        is_setting = len(path) > 2 or path[0] in _SINGLE
        if key and is_setting and not (node.value or getattr(node, "style", None)):
            told = "it has no value. To empty it, write null, or [] for a list."
            raise _error(key, f"{key_of(path)}: {told}")
        return None if node.tag.endswith(":null") else node.value


def _parsed(text: str) -> yaml.Node | None:
    try:
        return yaml.compose(text, yaml.SafeLoader)  # the C loader crashes on deep nesting
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        hint = _hint(text, error, line)
        raise ListError(f"Line {line}: this is not YAML: {error.problem}.{hint}") from None
    except yaml.YAMLError:
        raise ListError("It is not a YAML file.") from None


def _hint(text: str, error: yaml.MarkedYAMLError, line: int) -> str:
    """Advice on common slips, which are recognised by the characters where the parser stopped."""
    stop = error.problem_mark.index if error.problem_mark else 0
    start = error.context_mark.index if error.context_mark else stop
    slips = {
        " A value that starts with * needs quotes.": text.startswith("*", start),
        " Indent with spaces.": text.startswith("\t", stop),
        " Within { } or [ ], ${NAME} needs quotes.": text.endswith("${", 0, stop + 1),
        " It has a non-breaking space.": "\xa0" in "".join(text.split("\n")[line - 2 : line]),
    }
    return "".join(advice for advice, applies in slips.items() if applies)


def _pairs(node: yaml.Node) -> dict[str, tuple[yaml.Node, yaml.Node]]:
    if not isinstance(node, yaml.MappingNode):
        raise _error(node, "<< takes keys with their values.")
    merged: dict[str, tuple[yaml.Node, yaml.Node]] = {}
    own = {}
    for key, value in node.value:
        if not isinstance(key, yaml.ScalarNode):
            raise _error(
                key, "a key is one piece of text. A value that starts with { needs quotes."
            )
        if key.tag.endswith(":merge"):
            for other in value.value if isinstance(value, yaml.SequenceNode) else [value]:
                merged = _pairs(other) | merged
        elif key.value in own:
            raise _error(key, f"the key “{key.value:.40}” is given twice.")
        else:
            own[key.value] = key, value
    return merged | own


def _quota_lines(node: yaml.Node | None, source: str) -> Iterator[tuple[int, str]]:
    if node is None:
        return
    for item in node.value if isinstance(node, yaml.SequenceNode) else [node]:
        if not isinstance(item, yaml.ScalarNode):
            raise _error(item, "write a quota as one piece of text, like domain:example.com#100.")
        if item.style == "|":
            yield from numbered(item.value, item.start_mark.line + 2)
        elif not item.tag.endswith(":null"):
            yield item.start_mark.line + 1, item.value + _number_after(item, source)


def _number_after(item: yaml.ScalarNode, source: str) -> str:
    """To YAML, the number in `site #100` is a comment. Dropping it would disallow the site."""
    rest = source[item.end_mark.index : item.end_mark.index + 200].partition("\n")[0]
    return rest if "#" not in item.value and re.match(r"\s+#(\S|\s*[-+]?[0-9])", rest) else ""


def _error(node: yaml.Node, cause: str) -> ListError:
    return ListError(one_line(f"Line {node.start_mark.line + 1}: {cause}"))


class _Dumper(yaml.SafeDumper):
    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, False)

    def ignore_aliases(self, data: Any) -> bool:
        return True


def _text(dumper: yaml.SafeDumper, text: str) -> yaml.Node:
    is_plain = text.replace("\n", "").isprintable()
    style = '"' if not is_plain else "|" if "\n" in text else None
    return dumper.represent_scalar("tag:yaml.org,2002:str", text, style)


def _list(dumper: yaml.SafeDumper, items: list[Any]) -> yaml.Node:
    are_words = all(isinstance(item, str) and re.fullmatch(r"[\w-]+", item) for item in items)
    return dumper.represent_sequence("tag:yaml.org,2002:seq", items, flow_style=are_words)


_Dumper.add_representer(str, _text)
_Dumper.add_representer(list, _list)


def written(values: Values) -> str:
    return yaml.dump(values, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=10**9)
