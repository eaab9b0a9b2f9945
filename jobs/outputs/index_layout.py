"""What the mappings of an OpenSearch or Elasticsearch index say of its fields."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from jobs.outputs.http import dig
from jobs.policy.content.field_names import MARK

_NUMBERS = "long integer short byte double float half_float scaled_float unsigned_long"
_TYPES = dict.fromkeys(_NUMBERS.split(), "number") | {"date_nanos": "date", "nested": "object"}
_TEXTS = ("text", "match_only_text", "search_as_you_type", "semantic_text", "annotated_text")
_WHOLE_WORDS = ("standard", "keyword", "whitespace")


@dataclass(frozen=True)
class Layout:
    """Without `is_whole`, only the fields are known, and no rule for new ones."""

    mappings: dict[str, Any]
    is_whole: bool = True

    @classmethod
    def from_capabilities(cls, fields: dict[str, Any]) -> "Layout":
        """From the answer of `_field_caps`, which whoever may read the index may ask for."""
        root: dict[str, Any] = {}
        for name, by_type in fields.items():
            node = root
            for part in name.split("."):
                node = node.setdefault("properties", {}).setdefault(part, {})
            node["type"] = next(iter(by_type))
        return cls(root, is_whole=False)

    @property
    def is_ours(self) -> bool:
        return dig(self.mappings, "_meta", "made_by") == MARK

    @property
    def has_text_field(self) -> bool:
        return any(field.get("type") in _TEXTS and _is_indexed(field) for field in self._fields())

    def type_of(self, name: str) -> str | None:
        """In our words, where we have one."""
        kind = None if (field := self._field(name)) is None else field.get("type", "object")
        return _TYPES.get(kind, kind) if kind else None

    def dimension_of(self, name: str) -> int | None:
        """Of a field for vectors, if its mapping says."""
        field = self._field(name) or {}
        return field.get("dimension") or field.get("dims")

    def rule_for(self, name: str) -> str:
        """What happens to that field while it is not mapped: it is added, ignored or refused."""
        rule = "true"
        for parent in self._path(name)[: name.count(".") + 1]:
            if dig(parent, "enabled") is False:
                return "ignored"
            rule = str((parent or {}).get("dynamic", rule)).lower()
        # The words of a runtime field are not indexed either.
        return "added" if rule == "true" else "refused" if rule.startswith("strict") else "ignored"

    def is_searchable(self, name: str) -> bool:
        """Or is known to become so, with the first document that has it."""
        if (field := self._field(name)) is None:
            return self.is_whole and self.rule_for(name) == "added"
        return _is_indexed(field) and all(dig(p, "enabled") is not False for p in self._path(name))

    def keeps_words_whole(self, name: str) -> bool:
        """Whether a term query finds a word of lower-case letters and digits in that field.

        A text field with the usual analyzer does, such as one that a dynamic mapping has added.
        """
        field = self._field(name) or {}
        is_indexed = field.get("index") is not False and self.is_searchable(name)
        return is_indexed and field.get("analyzer", "standard") in _WHOLE_WORDS

    def _path(self, name: str) -> list[Any]:
        """The root, the objects on the way, and the field. None for those that are not mapped."""
        path = [self.mappings]
        for part in name.split("."):
            path.append(dig(path[-1], "properties", part))
        return path

    def _field(self, name: str) -> dict[str, Any] | None:
        return self._path(name)[-1]

    def _fields(self) -> Iterator[dict[str, Any]]:
        waiting = [self.mappings]
        while waiting:
            yield (node := waiting.pop())
            waiting += [*node.get("properties", {}).values(), *node.get("fields", {}).values()]


def _is_indexed(field: dict[str, Any]) -> bool:
    return field.get("index") is not False or "copy_to" in field or "fields" in field
