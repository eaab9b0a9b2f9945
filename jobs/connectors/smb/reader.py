"""Turning the address of a share's file or folder into a result."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from email.utils import formatdate
from functools import partial
from typing import Any, TypeVar

from smbprotocol.exceptions import SMBResponseException

from jobs.connectors.base import Context, Fetched, Gate, listing
from jobs.connectors.smb import failures, files
from jobs.connectors.smb.addresses import ShareLocation, is_a_name, location_of
from jobs.connectors.smb.connection import Account, ServerConnection
from jobs.connectors.smb.failures import FetchEnded
from jobs.connectors.smb.files import FileFacts
from jobs.connectors.smb.pool import ConnectionPool
from jobs.connectors.smb.rights import Found, ShareRights
from jobs.connectors.smb.settings import KERBEROS, sids_in
from jobs.policy.access.rules import AccessRule
from jobs.policy.addresses.clutter import is_clutter
from jobs.policy.addresses.identity import digest
from jobs.policy.addresses.urls import parent_of, path_of
from jobs.policy.content.results import (
    Absent,
    Answer,
    Content,
    Download,
    Failed,
    Missing,
    NotModified,
    Validators,
)
from jobs.policy.scope.file_types import needs_reading, type_by_ending

T = TypeVar("T")

_ACLS_IN_A_REQUEST = 200
_NOT_NAMED = Absent(Answer.DISALLOWED, "It is in no folder that a start address names.")
_REPLACED = Failed("It was changed while it was being read.")


class ShareReader:
    def __init__(self, values: Mapping[str, Any], context: Context) -> None:
        self._values, self._context = values, context
        user, protocol = values["user"], values["authentication"]
        if protocol == KERBEROS and "@" in user:  # a realm is written in capitals
            user = f"{user.partition('@')[0]}@{user.partition('@')[2].upper()}"
        self._pool = ConnectionPool(Account(user, values["password"], protocol))
        self._rights: dict[tuple[str, int, str], ShareRights] = {}

    async def close(self) -> None:
        await self._pool.close()

    async def read(self, address: str, known: Validators, gate: Gate) -> Fetched:
        # Neither an include rule nor “Fetch now” can send the password to another server.
        if not self._start_above(address):
            return _NOT_NAMED
        where = location_of(address)
        if not all(map(is_a_name, where.path)):
            return Missing()
        try:
            if address.endswith("/"):
                return await self._list(address, where, known, gate)
            return await self._request(address, gate, partial(self._read_file, address, known))
        except FetchEnded as ended:
            return ended.result

    def _start_above(self, address: str) -> str:
        """The nearest start address that the address is or lies in, or ""."""
        while address not in self._context.profile.start_addresses:
            if path_of(address) == "/":
                return ""
            address = parent_of(address)
        return address

    def _rights_on(self, where: ShareLocation) -> ShareRights:
        readers = sids_in(self._values["share_readers"])
        new = ShareRights(where.share, self._values["traverse"], readers)
        return self._rights.setdefault((where.host, where.port, where.share), new)

    async def _request(self, address: str, gate: Gate, call: Callable[[ServerConnection], T]) -> T:
        async with gate.request(address) as ticket:
            ticket.sent()
            try:
                return await self._pool.run(location_of(address), partial(self._try, address, call))
            except FetchEnded as ended:
                if isinstance(ended.result, Failed) and ended.result.of_host:
                    ticket.failed(ended.result)
                else:
                    ticket.answered()
                raise

    def _try(
        self, address: str, call: Callable[[ServerConnection], T], server: ServerConnection
    ) -> T:
        try:
            return call(server)
        except SMBResponseException as error:
            if error.status != failures.ACCESS_DENIED:
                raise
        start = location_of(self._start_above(address))
        try:
            files.check_listable(server, start.share, start.path)
        except SMBResponseException:
            raise FetchEnded(failures.denied(is_alone=False)) from None
        raise FetchEnded(failures.denied(is_alone=start != location_of(address)))

    def _read_file(self, address: str, known: Validators, server: ServerConnection) -> Fetched:
        where, limits = location_of(address), self._context.limits
        facts = files.look_at(server, where.share, where.path)
        if facts.is_link or facts.is_folder:
            return failures.A_LINK if facts.is_link else Missing()
        if facts.stamp == known.etag:
            return NotModified(stamp=facts.stamp, rule=self._rule_of_file(server, where))
        headers = (("content-length", str(facts.size)), ("last-modified", _date(facts)))
        content = Content(address, type_by_ending(address), b"", "", headers, facts.size)
        if needs_reading(address, facts.size, self._context.profile.reading.file_types, limits):
            body = files.content_of(server, where.share, where.path, facts.size)
            content = replace(content, body=body, unread_size=None)
        rule = self._rule_of_file(server, where)
        # The text and the rule must be those of one file.
        if content.size != facts.size or files.look_at(server, where.share, where.path) != facts:
            return _REPLACED
        return Download(content, Validators(facts.stamp), rule=rule)

    def _rule_of_file(self, server: ServerConnection, where: ShareLocation) -> AccessRule:
        (found,) = files.descriptors(server, where.share, [where.path])
        if not isinstance(found, bytes):  # it may be the file that is refused, not just its ACL
            files.check_readable(server, where.share, where.path)
        return self._rights_on(where).to_file(server, where.path, found)

    async def _list(
        self, address: str, where: ShareLocation, known: Validators, gate: Gate
    ) -> Fetched:
        folder = _FolderInHand(where, self._rights_on(where))
        await self._request(address, gate, folder.begin)
        while folder.unasked:
            await self._request(address, gate, folder.read_more_acls)
        read = listing(address, folder.stamps, folder.subfolders, folder.rules)
        if read.page.listing:
            read.page.listing.note = " ".join(filter(None, (read.page.listing.note, *folder.notes)))
        etag = f"{digest(f'{read.page.fingerprint} {folder.notes}') % 2**64:x}"
        if etag == known.etag:
            return NotModified(rule=read.rule)
        return replace(read, validators=Validators(etag))


class _FolderInHand:
    """A listing as it is gathered. No time shows a change of an ACL, so each ACL is asked for."""

    def __init__(self, where: ShareLocation, rights: ShareRights) -> None:
        self._where, self._rights = where, rights
        self._descriptors: set[Found] = set()
        self._links = 0
        self.stamps: dict[str, str] = {}
        self.subfolders: set[str] = set()
        self.rules: dict[str, AccessRule] = {}
        self.unasked: list[str] = []
        self.notes: list[str] = []

    def begin(self, server: ServerConnection) -> None:
        *_, share, path = self._where
        if path and files.look_at(server, share, path).is_link:
            raise FetchEnded(failures.A_LINK)
        entries = files.entries_of(server, share, path)
        entries = {name: facts for name, facts in entries.items() if is_a_name(name)}
        if path and entries and files.is_resolved_link(server, share, path, min(entries)):
            raise FetchEnded(failures.A_LINK)
        for name, facts in entries.items():
            whole = "/".join(("", *path, name)) + ("/" if facts.is_folder else "")
            if is_clutter(whole.encode(errors="surrogatepass")):
                continue
            if facts.is_link:
                self._links += 1
            elif facts.is_folder:
                self.subfolders.add(name)
            else:
                self.stamps[name] = facts.stamp
        (own,) = files.descriptors(server, share, [path])
        self._descriptors.add(own)
        self.rules["."] = self._rights.to_folder(server, path, own)
        self.unasked = [*self.stamps, *self.subfolders]
        self.read_more_acls(server)

    def read_more_acls(self, server: ServerConnection) -> None:
        names, self.unasked = self.unasked[:_ACLS_IN_A_REQUEST], self.unasked[_ACLS_IN_A_REQUEST:]
        paths = [(*self._where.path, name) for name in names]
        descriptors = files.descriptors(server, self._where.share, paths)
        self._descriptors.update(descriptors)
        for name, path, found in zip(names, paths, descriptors, strict=True):
            rule_for = self._rights.to_file if name in self.stamps else self._rights.to_folder
            self.rules[name] = rule_for(server, path, found)
            if name in self.stamps and not isinstance(found, bytes):
                self.stamps[name] = "?"  # fetching it will report the error
        if not self.unasked:
            links = f"Symbolic links, junctions and DFS links left out: {self._links:,}."
            self.notes = [links if self._links else "", self._rights.note_on(self._descriptors)]


def _date(facts: FileFacts) -> str:
    try:
        return formatdate(facts.written_at, usegmt=True)
    except (ValueError, OverflowError):
        return ""
