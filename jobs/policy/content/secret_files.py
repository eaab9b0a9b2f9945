"""Keeping out of the index the passwords and keys that programs store in files."""

import re
from functools import lru_cache

from jobs.policy.scope.file_types import ending_of

_WORDS = (
    r"passw(?:or)?d|passphrase|secret(?!a)|credential|token|(?:api|access|private|auth)[_ -]?key"
)
_STORE = re.compile(
    rf"{_WORDS}|netrc|pgpass|kubeconfig|keytab|^id_|(?<![a-z])(?:g?shadow|env|keys?)(?![a-z])",
    re.IGNORECASE,
)
_IN_A_HIDDEN_FOLDER = re.compile(r"(?:^|/)\.[^./][^/]*/(?:[^/]*/)?[^/]*\Z")
_SETTING = re.compile(
    rf"^[\w \t.\"'-]{{0,60}}(?:{_WORDS})[\w\"']{{0,20}}[ \t]*[=:][ \t]*\S+[ \t\r]*$",
    re.IGNORECASE | re.MULTILINE,
)
_FIELD = re.compile(
    r"pass|[\w.:-]{0,60}(?:passw(?:or)?d|passphrase|pwd|secret|key_?material"
    r"|(?:api|access|auth|private|secret|cryption|validation)[_.-]?(?:key|token))(?:_?hash)?",
    re.IGNORECASE,
)
_IN_A_CONNECTION = re.compile(r"(?<=\bpassword=)[^;\s]+|(?<=\bpwd=)[^;\s]+", re.IGNORECASE)
_PRIVATE_KEY = re.compile(
    r"-----BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----"
    r"(?:\s*+(?:(?:Proc-Type|DEK-Info|Version|Comment):.*+|[\w+/=]++(?=[ \t]*+(?:[\r\n]|-|\Z))))*+"
    r"|Private-Lines: \d++(?:\s++[\w+/=]++(?=[\r\n]))*+"  # PuTTY
)


def stores_secrets(path: str, start_of_text: str) -> bool:
    """Whether a text file holds a program's settings, such as `.env` or `.aws/credentials`.

    A file that says it is a document, by its ending or by a name such as README or
    "Key dates", does not.
    """
    name = path.rpartition("/")[2]
    if ending_of(name) == "env":
        return True
    if name.startswith("."):
        return ending_of(name) not in ("txt", "log") or bool(_STORE.search(name))
    if ending_of(name) or name.isupper() or " " in name:
        return False
    is_placed_so = _STORE.search(name) or _IN_A_HIDDEN_FOLDER.search(path)
    return bool(
        is_placed_so or _SETTING.search(start_of_text) or _PRIVATE_KEY.search(start_of_text)
    )


@lru_cache(maxsize=1024)
def names_a_secret(field: str) -> bool:
    """Whether a field, such as `dbPassword`, has a password or a key as its value."""
    return bool(_FIELD.fullmatch(field))


def without_connection_passwords(text: str) -> str:
    return _IN_A_CONNECTION.sub("", text) if "=" in text else text


def without_private_keys(text: str) -> str:
    has_one = "PRIVATE KEY" in text or "Private-Lines" in text
    return _PRIVATE_KEY.sub("", text) if has_one else text
