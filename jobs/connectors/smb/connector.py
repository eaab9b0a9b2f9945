"""Windows file shares as a kind of content source."""

from collections.abc import Container
from typing import TYPE_CHECKING

from jobs.connectors.base import (
    AddressError,
    Connector,
    Context,
    Failed,
    Fetched,
    Gate,
    Missing,
    Traits,
    Validators,
)
from jobs.connectors.folder import lost_mounts
from jobs.connectors.smb import addresses
from jobs.connectors.smb.settings import KERBEROS, NO_KERBEROS, SETTINGS, has_kerberos
from jobs.policy.addresses import clutter
from jobs.policy.addresses.urls import path_of
from jobs.policy.content.results import Answer, Read, Result
from jobs.policy.judging.judge import StoredDocument

if TYPE_CHECKING:
    from jobs.connectors.smb.reader import ShareReader


class SmbConnector(Connector):
    label = "Windows share"
    schemes = ("smb",)
    example = "\\\\files\\share"
    summary = "Files on a Windows or Samba server, with their permissions."
    traits = Traits(lists_completely=True, is_paced=True, has_permissions=True, ignores_case=True)
    settings = SETTINGS
    account_setting = "user"
    editor_settings = ("user", "password", "open_as")
    needs_no_full_crawl = ("password", "authentication", "traverse", "share_readers", "open_as")
    rare_settings = ("authentication", "traverse", "share_readers", "open_as")
    masks_its_quotes = True
    default_delay = 0.02

    _reader: "ShareReader"

    @classmethod
    def read_address(cls, typed: str) -> str:
        return addresses.typed_share(typed)

    @classmethod
    def start_address(cls, typed: str) -> str:
        if path_of(address := super().start_address(typed)) == "/":
            raise AddressError("Give a share as well as the server, as in \\\\files\\share.")
        return address

    def display_address(self, address: str) -> str:
        if self.root and self.values["open_as"] and address.startswith(self.root):
            return self.values["open_as"] + address.removeprefix(self.root)
        return addresses.as_file_address(address)

    def stored_address(self, displayed: str) -> str:
        open_as = self.values["open_as"]
        if self.root and open_as and displayed.startswith(open_as):
            return self.root + displayed.removeprefix(open_as)
        address = addresses.rebased(displayed, open_as, self.root)
        address = addresses.rebased(address, self.root, self.root)  # typed in another case
        is_unc = address.startswith("file:") and addresses.looks_like_a_share(address)
        return addresses.SMB_ORIGIN + address.removeprefix("file://") if is_unc else address

    def why_left_out(self, address: str, start_addresses: Container[str]) -> str:
        return clutter.why_left_out(address, start_addresses)

    def suspect(self, before: StoredDocument, result: Result) -> str:
        """A server goes on sharing the empty mount point of a disk that it has lost."""
        if not (isinstance(result, Read) and before.is_start and before.answer == Answer.FOLDER):
            return ""
        is_empty = result.page.listing is not None and not result.page.listing.entries
        is_new = result.page.fingerprint != before.fingerprint
        return lost_mounts.EMPTIED if is_empty and is_new else ""

    def open(self, context: Context) -> None:
        from jobs.connectors.smb.reader import ShareReader  # smbprotocol is slow to import

        super().open(context)
        self._reader = ShareReader(self.values, context)

    async def fetch(self, address: str, known: Validators, gate: Gate) -> Fetched:
        if not self.values["password"]:
            return Failed("The password is missing. Give it again.", final=True, refused=True)
        if self.values["authentication"] == KERBEROS and not has_kerberos():
            return Failed(NO_KERBEROS, final=True, refused=True)
        if self.why_left_out(address, self.context.profile.start_addresses):
            return Missing()  # listings omit it, so it leaves the index like a deleted file
        return await self._reader.read(address, known, gate)

    async def close(self) -> None:
        await self._reader.close()
