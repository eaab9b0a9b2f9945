"""What an application keeps of a login besides cookies: its storage, and its token's headers."""

import json
import re
from collections.abc import Iterable, Mapping

from jobs.http.client import Client
from jobs.http.cookies import APPLICATION
from jobs.http.messages import Request
from jobs.policy.addresses.urls import origin_of

_CARRIES_A_TOKEN = re.compile(r"authorization|.*(?:auth|token|session|jwt).*")
# What a script sends when it has found no token. An address that is public accepts that too.
_NO_TOKEN = re.compile(r"(?i)(?:bearer|token|jwt)? ?(?:null|undefined)?")
_MOST_CHARACTERS = 100_000

Entries = dict[str, str]


class AppSession:
    """It is stored with the cookies, and is empty unless the browser has logged in.

    `renewals` counts the tokens that pages have brought since it was loaded.
    """

    def __init__(self, client: Client) -> None:
        self._client = client
        stored = json.loads(client.stored_cookies.get(APPLICATION, ["{}"])[0])
        self.is_open: bool = bool(stored)
        self._storage: dict[str, list[Entries]] = stored.get("storage", {})
        self._tokens: dict[str, Entries] = stored.get("tokens", {})
        self._replaced: set[str] = set()  # earlier tokens, which open pages may still send
        self.renewals = 0

    def open(self) -> None:
        self.is_open = True
        self._store()

    def forget(self) -> None:
        self._replaced.update(self._held())
        was_open, self.is_open, self._storage, self._tokens = self.is_open, False, {}, {}
        if was_open:
            self._client.new_cookies[APPLICATION] = ["{}"]

    def storage_of(self, origin: str) -> list[Entries] | None:
        """The origin's localStorage and sessionStorage."""
        return self._storage.get(origin)

    def keep_storage(self, origin: str, *areas: Mapping[str, str]) -> None:
        if self._client.profile.access.credentials.are_for(f"{origin}/"):
            self._storage[origin] = [_smallest(area) for area in areas]
            self._store()

    def learn(self, request: Request) -> None:
        """Notes the token of a request that a page has made, and that the server has accepted."""
        origin = origin_of(request.address)
        known = self._tokens.get(origin, {})
        sent = {
            name: value
            for name, value in request.headers.items()
            if _is_token(name) and not (_NO_TOKEN.fullmatch(value) or self._is_outdated(value))
        }
        if self.is_open and not sent.items() <= known.items():
            self._replaced.update(known[n] for n in sent if known.get(n, sent[n]) != sent[n])
            self._tokens[origin] = known | sent
            self.renewals += 1
            self._store()

    def signed(self, request: Request) -> Request:
        """The request with its origin's token. A page's own is kept, unless it is outdated."""
        tokens = self._tokens.get(origin_of(request.address))
        if not tokens or request.is_anonymous or request.verb == "OPTIONS":
            return request
        own = {
            name: value
            for name, value in request.headers.items()
            if not (name in tokens and self._is_outdated(value))
        }
        return request._replace(headers=tokens | own)

    def supplies(self, address: str, name: str) -> bool:
        """Whether a request to this address gets this header without asking for it."""
        return name in self._tokens.get(origin_of(address), ())

    def is_secret(self, name: str, value: str) -> bool:
        """Whether a page's header carries a token of the login, or something from its storage."""
        return _is_token(name) and _is_among(value, self.secrets())

    def secrets(self) -> list[str]:
        """The tokens, earlier ones too, and the values in the storage."""
        return [*self._held(), *self._replaced]

    def _is_outdated(self, value: str) -> bool:
        return _is_among(value, self._replaced) and not _is_among(value, self._held())

    def _held(self) -> list[str]:
        areas = [area for areas in self._storage.values() for area in areas]
        return [value for entries in (*self._tokens.values(), *areas) for value in entries.values()]

    def _store(self) -> None:
        if self.is_open:
            stored = {"storage": self._storage, "tokens": self._tokens}
            self._client.new_cookies[APPLICATION] = [json.dumps(stored)]


def _is_token(header: str) -> bool:
    return _CARRIES_A_TOKEN.fullmatch(header) is not None


def _is_among(header_value: str, entries: Iterable[str]) -> bool:
    token = header_value.rpartition(" ")[2]
    return any(token in entry for entry in entries)


def _smallest(area: Mapping[str, str]) -> Entries:
    """As many entries as the limit allows. Tokens are short, and caches long."""
    kept, room = {}, _MOST_CHARACTERS
    for key, value in sorted(area.items(), key=lambda entry: len(entry[1])):
        if (room := room - len(key) - len(value)) >= 0:
            kept[key] = value
    return kept
