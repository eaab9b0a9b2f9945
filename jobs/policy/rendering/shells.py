"""What a page's markup tells about its need for scripts, before any of them has run."""

import re
from typing import NamedTuple

# A line that asks the reader to wait. The browser gets it too, so it must also be valid JavaScript.
WAITING = (
    r"^(?:[^.!?]{0,30}[.,!:-] )?(?:(?:now |still |app |page )?loading|please wait|one moment|"
    r"just a moment|initiali[sz]ing|redirecting|(?:wird ge)?laden|lädt|bitte warten|einen moment|"
    r"chargement|veuillez patienter|cargando|espere|caricamento|attendere|carregando|aguarde|"
    r"even geduld|laddar|ładowanie|загрузка|подождите|読み込み中|加载中|載入中|로딩 중)"
    r"(?:[^.!?…]{0,40}(?:\.\.+|…)|[,.]? please wait|[.!]?)[ .…]*$"
)
_WAITING = re.compile(WAITING, re.IGNORECASE)
_ASKS_FOR_SCRIPTS = re.compile(
    r"(?i)(?:enabl|requir|need|turn on|activ|aktiv|without)\w*\W+(?:\w+\W+){0,3}java\s?script"
    r"|java\s?script\W+(?:\w+\W+){0,3}(?:enabl|requir|disabl|activ|aktiv|deaktiv)"
)

# In characters. A thin page may be no more than the frame of an application.
THIN = 200
# Less than this is no content that is worth keeping if the page's scripts fail.
SCANT = 80


class Scripts(NamedTuple):
    """A page's scripts, as hashes that are equal for pages that are built alike.

    `slots` stands for the places that scripts may fill. `may_add`: a script could change the page,
    and is not only a tracker. `encoding` is the page's. `sources` stands for the scripts' exact
    addresses, which a new release changes. `has_a_gap`: the page plainly waits to be filled.
    """

    key: int
    slots: int
    may_add: bool
    encoding: str
    sources: int = 0
    has_a_gap: bool = False


def says_to_wait(text: str) -> bool:
    """Whether a page's text is only a notice that stands in for its content."""
    if len(text) >= 2 * THIN:
        return False
    lines = text.splitlines()
    rest = [line for line in lines if not (_WAITING.match(line) or _is_a_notice(line))]
    return len(rest) < len(lines) and len(" ".join(rest)) < SCANT / 2


def has_a_part_that_waits(text: str) -> bool:
    return any(map(_WAITING.match, {line for line in text.splitlines() if len(line) < SCANT}))


def trails_off(text: str) -> bool:
    """Whether a scant text ends as a request to wait does in any language."""
    return len(text) < SCANT and text.endswith(("…", "..."))


def may_be_a_notice(text: str) -> bool:
    """Whether a scant text could ask, in any language, for patience or for scripts."""
    return trails_off(text) or (len(text) < SCANT and "javascript" in text.lower())


def is_placeholder(text: str) -> bool:
    return not text or says_to_wait(text)


def _is_a_notice(line: str) -> bool:
    return len(line) < THIN and _ASKS_FOR_SCRIPTS.search(line) is not None
