"""Proving that a form login has worked, when the source gives no text that shows success.

A public page opens after a wrong password too. The proof is a page that shows something to the
logged-in visitor which it does not show to a visitor without cookies.
"""

import asyncio
import hashlib
import json
from collections import Counter
from collections.abc import Callable
from dataclasses import asdict, dataclass, field

from jobs.http.auth import login_forms, page_text
from jobs.http.client import Client
from jobs.http.cookies import PROOF
from jobs.http.messages import Request, Response, Send
from jobs.http.statuses import BUSY, REDIRECTS, redirect_target, status_of
from jobs.policy.addresses.urls import path_of
from jobs.policy.content.results import ErrorCause, Failed

_MOST_UNCHECKED_LOGINS = 3
_MOST_ADDRESSES = 12


@dataclass
class _Record:
    """The state of the proof. It is stored with the cookies, but a full crawl keeps it."""

    credentials: str  # a hash of the credentials that this record is about
    proof: str = ""  # the address that last proved a login
    status: int = 0  # what that address then answered without the login
    logins: int = 0  # logins since the last proof
    is_checked: bool = False  # the last login was checked while fresh, and no proof was found
    guesses: list[str] = field(default_factory=list)  # addresses that may still prove the login
    opened: list[str] = field(default_factory=list)  # more candidates, which the login has read
    shut: list[str] = field(default_factory=list)  # addresses that the login could not read


class _NoAnswer(Exception):
    def __init__(self, failure: Failed) -> None:
        self.failure = failure


class LoginProof:
    def __init__(self, client: Client, is_logged_out: Callable[[str, Response], bool]) -> None:
        self._client = client
        self._is_logged_out = is_logged_out
        self._lock = asyncio.Lock()
        self._statuses: dict[str, int] = {}  # by address, the status without the login
        given = client.profile.access.credentials
        typed = [given.user, given.secret, given.login_page, given.user_field, given.success_text]
        ours = hashlib.sha256(json.dumps(typed).encode()).hexdigest()
        stored = json.loads(client.stored_cookies.get(PROOF, ["{}"])[0])
        self._record = _Record(**stored) if stored.get("credentials") == ours else _Record(ours)

    @property
    def address(self) -> str:
        """The address that last proved a login, or ""."""
        return self._record.proof

    @property
    def is_lacking(self) -> bool:
        return self._record.logins > 0

    @property
    def is_checked(self) -> bool:
        return self._record.is_checked

    @property
    def forbids_a_login(self) -> bool:
        return self.is_checked or self._record.logins >= _MOST_UNCHECKED_LOGINS

    @property
    def is_lost(self) -> bool:
        """Whether the page that proved earlier logins is unchanged, but fails to prove this one."""
        return self.is_checked and self._statuses.get(self._record.proof) == self._record.status

    def expect(self, *read: str) -> None:
        """Notes a new login, which has read these addresses, and lists all that may prove it."""
        old, profile = self._record, self._client.profile
        starts = filter(profile.access.credentials.are_for, profile.start_addresses)
        guesses = dict.fromkeys(filter(None, [old.proof, *read, min(starts, default="")]))
        self._record = _Record(
            old.credentials, old.proof, old.status, old.logins + 1, guesses=list(guesses)
        )
        self._store()

    def settle(self, proof: str = "") -> None:
        """Ends the search, with a proof or because the job pauses. Resuming allows a new try."""
        self._record = _Record(self._record.credentials, proof, self._statuses.get(proof, 0))
        self._store()

    def note_opened(self, address: str) -> None:
        """Remembers an address that may prove the login.

        A few are kept from each folder, since sites are mostly private folder by folder.
        """
        opened = self._record.opened
        if self.is_lacking and address not in opened:
            opened.append(address)
            if len(opened) > _MOST_ADDRESSES:
                fullest = Counter(map(_top_folder, opened)).most_common(1)[0][0]
                opened.remove(next(one for one in opened if _top_folder(one) == fullest))
            self._store()

    def was_shut_before(self, address: str) -> bool:
        """Records that the login could not read the address. True if that has happened before."""
        shut = self._record.shut
        if address in shut:
            return True
        if len(shut) < _MOST_ADDRESSES:
            shut.append(address)
            self._store()
        return False

    async def seek(self, send: Send, is_fresh: bool) -> Failed | None:
        """Tries the candidates for a proof. A failure is returned if the site does not answer.

        `is_fresh` says that the login is too recent to have expired.
        """
        async with self._lock:
            record = self._record
            while record is self._record and (left := record.guesses + record.opened):
                try:
                    if await self._proves(send, left[0], left[0] in record.opened):
                        self.settle(left[0])
                except _NoAnswer as error:
                    return error.failure
                record.guesses = [address for address in record.guesses if address != left[0]]
                record.opened = [address for address in record.opened if address != left[0]]
            if record is self._record and self.is_lacking:
                record.is_checked |= is_fresh
                self._store()
        return None

    async def _proves(self, send: Send, address: str, has_opened: bool) -> bool:
        without = await self._look(send, address, is_anonymous=True)
        if without is None:
            return False
        self._statuses[address] = without.status
        if self._is_shut(address, without):
            if has_opened:
                return True
            own = await self._look(send, address)
            if own is None or own.status not in (200, 404):
                return False
            is_gone = own.status == 404
            return without.status != 404 if is_gone else not self._is_shut(address, own)
        # Extra words count only if they show twice with the login and never without it. That rules
        # out tokens, a quote of the day and a one-time notice of a wrong password.
        more = await self._words(send, address) - page_text.words(without)
        if more and without.status == 200:
            more &= await self._words(send, address)
            return bool(more and more - await self._words(send, address, is_anonymous=True))
        return False

    def _is_shut(self, address: str, answer: Response) -> bool:
        if answer.status in (401, 403, 404) or self._is_logged_out(address, answer):
            return True
        if answer.status not in REDIRECTS:
            return False
        target = redirect_target(address, answer, self._client.limits)
        # Many sites send a visitor back to the same page, with a first cookie.
        return isinstance(target, str) and not path_of(target).startswith(path_of(address))

    async def _words(self, send: Send, address: str, is_anonymous: bool = False) -> set[str]:
        answer = await self._look(send, address, is_anonymous)
        return page_text.words(answer) if answer and answer.status == 200 else set()

    async def _look(self, send: Send, address: str, is_anonymous: bool = False) -> Response | None:
        """Fetches the address. None if it fails for good. Raises _NoAnswer if it may work later."""
        purpose = f"{'without' if is_anonymous else 'with'} the login, to see whether it has worked"
        request = Request(address, {}, _is_text, login_forms.MOST_BYTES, purpose=purpose)
        answer = await send(request._replace(is_anonymous=is_anonymous))
        if isinstance(answer, Failed):
            if answer.final and not answer.of_host:
                return None
            raise _NoAnswer(answer)
        if answer.status in BUSY:
            reason = f"The check of the login was answered with {status_of(answer)}."
            raise _NoAnswer(Failed(reason, of_host=True, cause=ErrorCause.LOGIN))
        return answer

    def _store(self) -> None:
        self._client.new_cookies[PROOF] = [json.dumps(asdict(self._record))]


def _is_text(answer: Response) -> bool:
    content_type = answer.headers.get("Content-Type", "text/html").lower()
    return content_type.startswith("text/") or "html" in content_type or "json" in content_type


def _top_folder(address: str) -> str:
    first, slash, _ = path_of(address)[1:].partition("/")
    return first if slash else ""
