"""What a page in the browser shows of a login, and whether a request holds a password."""

import base64
import json
from collections.abc import Collection
from typing import NamedTuple
from urllib.parse import unquote, unquote_plus


class ShownForm(NamedTuple):
    """The login form that a page shows after its scripts have run.

    `names` are those of the fields for the user and the password, with a space between.
    `has_starter`: a button or a link offers to begin a login.
    """

    address: str = ""
    names: str = ""
    asks_for_user: bool = False
    asks_for_password: bool = False
    is_short: bool = False
    has_starter: bool = False
    asks_for_code: bool = False

    def is_one_of(self, known: Collection[str]) -> bool:
        """Whether it is a form that a login has filled in. A long page may ask for any name."""
        asks = self.asks_for_password or (self.asks_for_user and self.is_short)
        return asks and self.names in known


def holds_password(text: str, user: str, password: str) -> bool:
    """Whether the password is in the text, in a usual encoding. A hash of it cannot be told."""
    spellings = {
        password,
        json.dumps(password)[1:-1],
        json.dumps(password, ensure_ascii=False)[1:-1],
    }
    for plain in (password, f"{user}:{password}"):
        spellings.add(base64.b64encode(plain.encode()).decode().rstrip("="))
    readings = (text, unquote(text), unquote_plus(text), unquote_plus(text, "cp1252"))
    return any(spelling in reading for spelling in spellings if spelling for reading in readings)
