"""Crawl rules that were meant for a folder or a file, and would match nothing as they are read.

`archive` may be a server, a folder or a word, so it is not guessed at: the person is told what to
write for each.
"""

import re
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from urllib.parse import unquote

from jobs.policy.addresses.patterns import Pattern, regex_advice
from jobs.policy.addresses.urls import name_of, path_of, server_of
from jobs.policy.scope.file_types import is_file_name

_SCHEME = re.compile(r"(?i)(?:https?|\*)://")
_SCRIPT = re.compile(r"[^.]+\.(?:do|action|cgi|js[fp]|cfm|as[hm]x)")


def misreading(pattern: Pattern, starts: Sequence[str]) -> str:
    """Why a pattern would miss what it seems to name, given these start addresses, or ""."""
    text, are_paths = pattern.text, not server_of(starts[0])
    if pattern.is_regex or pattern.spelling.startswith("domain:"):
        return ""
    if pattern.scheme and not starts[0].startswith(f"{pattern.scheme}://"):
        return f"No address of this source starts with {pattern.scheme}://, so leave that out."
    if advice := regex_advice(text):
        return advice
    if "\\" in text:
        meant = text.replace("\\", "/")
        advice = f"Write {meant} instead." if text[0] == "*" else _as_a_path(meant.lstrip("/"))
        return f"“{text}” has a backslash, and folders are set apart by /. {advice}"
    first = re.split(r"[/?#$]", text)[0]
    if pattern.domain and first.startswith("*"):
        if not (are_paths or is_file_name(first)) or "/" in text:
            return ""
        return f"“{text}” is read as the servers under {pattern.domain}. For files, write {text}$"
    if text.startswith("*"):
        return ""
    if are_paths:
        return _in_folders(text, starts)
    if (
        not first
        or pattern.scheme
        or _SCHEME.match(text)
        or _is_a_server(first, text, map(server_of, starts))
    ):
        return ""
    server = f"For a server of that name, write http://{text}"
    return f"“{text}” is read as the name of a server, not as a path. {_as_a_path(text)} {server}"


def _is_a_server(first: str, text: str, servers: Iterable[str]) -> bool:
    name = first.lower().removeprefix("www.")
    if re.fullmatch(r"[\d.]+", name):
        looks_so = name.count(".") == 3
    elif text.startswith(f"{first}?"):
        looks_so = False
    elif is_file_name(name) or _SCRIPT.fullmatch(first.lower()):
        # Unless it is a country's ending, as in example.md/docs/
        looks_so = text.startswith(f"{first}/") and len(name.rpartition(".")[2]) == 2
    else:
        looks_so = name == "localhost" or "." in first.rstrip("*.")
    return looks_so or ":" in name or any(fnmatchcase(name_of(one), name) for one in servers)


def _in_folders(text: str, starts: Sequence[str]) -> str:
    if _SCHEME.match(text):
        return f"“{text}” is a web address, and this source reads folders. Write a path."
    path = re.sub(r"(?i)^[a-z]+://", "", text)
    if not path.startswith(("/", "*")):
        return f"“{text}” is read as the name of a server, not as a path. {_as_a_path(path)}"
    fixed = unquote(re.split(r"[*$]", path)[0]).lower()
    folders = [unquote(path_of(start)) for start in starts]
    if any(fixed.startswith(f.lower()) or f.lower().startswith(fixed) for f in folders):
        return ""
    return (
        f"“{text}” is read as a whole path, and lies outside the source’s folders, such as "
        f"{folders[0]}. {_as_a_path(path[1:])}"
    )


def _as_a_path(text: str) -> str:
    bare = text.rstrip("/*")
    if text.endswith(("/", "/*")):
        return f"For a folder of that name, write */{bare}/* instead."
    if is_file_name(text) or _SCRIPT.fullmatch(text.lower()):
        return f"For a file of that name, write */{text}$ instead."
    if re.search(r"[*$?]", text):
        return f"For a name that starts so, write */{text} instead."
    return f"For a folder, write */{text}/* or, for any address with that text, *{text}* instead."
