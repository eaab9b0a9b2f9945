"""Finding the login form on a page, and filling it in as a browser would."""

import re
from enum import Enum, auto
from typing import NamedTuple
from urllib.parse import urlencode

from selectolax.lexbor import LexborHTMLParser, LexborNode
from w3lib.encoding import resolve_encoding

from jobs.http.messages import Response
from jobs.policy.addresses.urls import resolve
from jobs.policy.common.decoding import decode
from jobs.policy.rendering.trackers import is_tracker

MOST_BYTES = 2**20

_PASSWORD = "input[type=password i][name]"
_TEXT = "input:is([type=text i],[type=email i],:not([type]))[name]"
_HAS_PASSWORD = re.compile(rb"""type\s*=\s*["']?password""", re.IGNORECASE)
_CODE = re.compile(r"(?i)\s*(?:|module|.*(?:java|ecma|j)script.*)\s*")
_HANDLERS = "[onsubmit],form [onclick],form [onchange],form [oninput],form [onblur],body[onload]"
# A script in the page that has none of these words leaves the form alone.
_TOUCHES_A_FORM = re.compile(r"(?i)submit|click|key(?:down|up|press)|\.val|cookie|import|formdata")


class ScriptUse(Enum):
    """Whether a login page needs its scripts."""

    NONE = auto()
    POSSIBLE = auto()  # its form looks complete, but a script may take it over
    CERTAIN = auto()


class Form(NamedTuple):
    """`user` and `password` are the names of those fields, or "".

    `is_complete`: a browser without scripts could post it.
    """

    action: str
    fields: list[tuple[str, str]]
    user: str
    password: str
    charset: str
    is_complete: bool

    @property
    def names(self) -> str:
        return f"{self.user} {self.password}"

    def filled(self, user: str, password: str) -> bytes:
        typed = {
            name: text for name, text in ((self.user, user), (self.password, password)) if name
        }
        fields = [*((n, value) for n, value in self.fields if n not in typed), *typed.items()]
        return urlencode(fields, encoding=self.charset, errors="xmlcharrefreplace").encode()


def login_form(answer: Response, address: str, user_field: str) -> Form | None:
    """The first form with exactly one password field. Forms with more sign up or change one."""
    if _HAS_PASSWORD.search(answer.body, 0, MOST_BYTES):
        charset, page = _parse(answer)
        for node in page.css("form"):
            if len(node.css(_PASSWORD)) == 1:
                return _read(node, address, user_field, charset)
    return None


def step_form(answer: Response, address: str, user_field: str) -> Form | None:
    """The form of a login's intermediate step, which asks for the user or passes a ticket on."""
    charset, page = _parse(answer)
    nodes = page.css("form[method=post i]")
    if len(nodes) == 1 and len(nodes[0].css(_TEXT)) <= 1 and not nodes[0].css(_PASSWORD):
        return _read(nodes[0], address, user_field, charset)
    return None


def script_use(answer: Response, form: Form | None) -> ScriptUse:
    """`form` is the one that the page has without its scripts."""
    page = _parse(answer)[1]
    scripts = [node for node in page.css("script") if _CODE.fullmatch(node.attrs.get("type") or "")]
    sources = [source for node in scripts if (source := node.attrs.get("src"))]
    has_handlers = page.css_first(_HANDLERS if form else f"{_HANDLERS},[onclick]") is not None
    if not (scripts or has_handlers):
        return ScriptUse.NONE
    if not (form and form.is_complete):
        return ScriptUse.CERTAIN
    may_touch = any(_TOUCHES_A_FORM.search(node.text()) for node in scripts)
    if has_handlers or may_touch or not all(map(is_tracker, sources)):
        return ScriptUse.POSSIBLE
    return ScriptUse.NONE


def _parse(answer: Response) -> tuple[str, LexborHTMLParser]:
    charset, source = decode(answer.body[:MOST_BYTES], answer.headers.get("Content-Type", ""))
    return charset, LexborHTMLParser(source)


def _charset_to_send(form: LexborNode, of_page: str) -> str:
    """The HTML standard's "picking an encoding for the form"."""
    accepted = map(resolve_encoding, (form.attrs.get("accept-charset") or "").split())
    charset = next(filter(None, accepted), of_page)
    return "utf-8" if charset.startswith("utf") else charset


def _read(form: LexborNode, address: str, user_field: str, charset: str) -> Form:
    fields, user, password, has_button = [], "", "", False
    texts = {node.mem_id for node in form.css(_TEXT)}
    for node in form.css(":is(input,select,textarea,button)[name]:not([disabled])"):
        name, value = node.attrs.get("name") or "", node.attrs.get("value") or ""
        kind = (node.attrs.get("type") or ("submit" if node.tag == "button" else "")).lower()
        if kind == "password":
            password = name
        elif node.mem_id in texts and not password:
            user = name
        if node.tag == "select":
            option = node.css_first("option[selected]") or node.css_first("option")
            value = (option.attrs.get("value", option.text()) or "") if option else ""
        is_left_out = kind in ("checkbox", "radio") and "checked" not in node.attributes
        if not (
            is_left_out or kind in ("button", "reset", "file") or (kind == "submit" and has_button)
        ):
            fields.append((name, value or ("on" if kind == "checkbox" else "")))
            has_button |= kind == "submit"
    written = (form.attrs.get("action") or "").strip()
    action = resolve(address, written) or address
    is_posted = (form.attrs.get("method") or "").lower() == "post"
    is_complete = is_posted and not written.lower().startswith("javascript:")
    user = user_field if user_field and (user or password) else user
    return Form(action, fields, user, password, _charset_to_send(form, charset), is_complete)
