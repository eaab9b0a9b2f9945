"""What an output calls the fields of a document."""

import re
from collections.abc import Container

MARK = "crawladmin"
ACCESS = "access"
# The field for a managed property that is itself named `access`.
ACCESS_PROPERTY = "access_property"
# Only an output that asks for it has this field.
MARKDOWN = "markdown"
OWN_FIELDS = {"url": "keyword", "title": "text", "text": "text", "source": "keyword"}
OWN_FIELDS |= {ACCESS: "keyword", MARK: "keyword"}
# An output that takes passages has these too, and with an embedding model also VECTOR.
PASSAGE_FIELDS = {"document": "keyword", "passage": "integer", "headings": "list"}
PASSAGE_FIELDS |= {"link": "keyword", "page": "integer"}
VECTOR = "vector"

_OURS = "[a-z][a-z0-9_]*"
_THEIRS = r"(?:[\w@][\w@-]*(?:\.[\w@-]+)*)?"
_LINE = re.compile(rf"({_OURS})\s*[=:]\s*({_THEIRS})")
_LONGEST = 200


def optional_fields(has_markdown: bool, has_passages: bool, has_vectors: bool) -> dict[str, str]:
    """The types of the fields that an output has only if it asks for them."""
    fields = {MARKDOWN: "text"} if has_markdown else {}
    fields |= PASSAGE_FIELDS if has_passages else {}
    return fields | ({VECTOR: VECTOR} if has_vectors else {})


def field_of(property_name: str, optional: Container[str]) -> str:
    """Our name for a managed property's field. No crawled value may reach the field `access`."""
    if property_name in optional:
        return f"{property_name}_property"
    return ACCESS_PROPERTY if property_name == ACCESS else property_name


def read_field_names(text: str) -> dict[str, str]:
    """Reads one `our name = the output's name` a line. Raises ValueError, which names the line."""
    names: dict[str, str] = {}
    for number, line in enumerate(map(str.strip, text.splitlines()), 1):
        if not line:
            continue
        if len(line) > _LONGEST or not (found := _LINE.fullmatch(line)):
            raise ValueError(
                f"Line {number}: write our name and the output’s, like text = body. Nothing after "
                "the = leaves the field out."
            )
        if found[1] in names:
            raise ValueError(f"Line {number}: “{found[1]}” is named twice.")
        names[found[1]] = found[2]
    return names


def checked_field_names(names: dict[str, str]) -> dict[str, str]:
    """The output's names, by ours. Raises ValueError."""
    for ours, theirs in names.items():
        is_short = len(ours) + len(theirs) <= _LONGEST
        if not (is_short and re.fullmatch(_OURS, ours) and re.fullmatch(_THEIRS, theirs)):
            raise ValueError(
                f"“{ours[:60]}”: give our name and the output’s, like text: body. An empty name "
                "leaves the field out."
            )
    return names


def clash(names: dict[str, str]) -> str:
    """Why two fields would get the same name, or "". `names` maps our names to the output's."""
    ours_by_theirs: dict[str, str] = {}
    for ours, theirs in names.items():
        if theirs and (other := ours_by_theirs.setdefault(theirs, ours)) != ours:
            return f"Both “{other}” and “{ours}” would be called “{theirs}”. Rename one of them."
    return ""
