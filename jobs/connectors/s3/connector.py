"""S3 buckets as a kind of content source."""

from collections.abc import AsyncGenerator, Container, Mapping
from contextlib import aclosing
from typing import TYPE_CHECKING, Any

from jobs.connectors.base import (
    Connector,
    Context,
    Failed,
    Fetched,
    Gate,
    InventoryPage,
    Missing,
    Traits,
    Validators,
)
from jobs.connectors.s3 import addresses
from jobs.connectors.s3.settings import SETTINGS, problems_with_keys
from jobs.connectors.smb.addresses import rebased as rebased_share
from jobs.policy.addresses import clutter
from jobs.policy.scope.crawl_rules import CrawlSetting

if TYPE_CHECKING:
    from jobs.connectors.s3.client import StoreClient


class S3Connector(Connector):
    """Its methods import what fetching needs, since aiohttp and lxml are slow to import."""

    label = "S3 bucket"
    summary = "The files in a bucket of Amazon S3, or of a store that speaks S3, such as MinIO."
    schemes = ("s3",)
    example = "s3://bucket/prefix"
    traits = Traits(lists_completely=True, is_paced=True, has_inventory=True)
    settings = SETTINGS
    # Keys are replaced often, and downloading a whole bucket again costs money.
    needs_no_full_crawl = tuple(name for name in SETTINGS if name != "endpoint")
    account_setting = "access_key"
    editor_settings = ("access_key", "secret_key", "session_token", "open_as")
    rare_settings = ("region", "session_token", "open_as", "ca_certificate", "proxy")
    masks_its_quotes = True
    default_delay = 0.0

    _client: "StoreClient"

    @classmethod
    def problems_with(cls, values: Mapping[str, Any]) -> dict[str, str]:
        return problems_with_keys(values)

    @classmethod
    def borrows_credentials(cls, values: Mapping[str, Any]) -> bool:
        return bool(values.get("machine_credentials"))

    @classmethod
    def read_address(cls, typed: str) -> str:
        return addresses.typed_object(typed)

    @classmethod
    def start_address(cls, typed: str) -> str:
        return addresses.typed_prefix(typed)

    def display_address(self, address: str) -> str:
        if self.root and self.values["open_as"] and address.startswith(self.root):
            return self.values["open_as"] + address.removeprefix(self.root)
        return address

    def stored_address(self, displayed: str) -> str:
        open_as = self.values["open_as"]
        if self.root and open_as and displayed.startswith(open_as):
            return self.root + displayed.removeprefix(open_as)
        return rebased_share(displayed, open_as, self.root)  # as a typed UNC path reads

    def why_left_out(self, address: str, start_addresses: Container[str]) -> str:
        return clutter.why_left_out(address, start_addresses)

    def open(self, context: Context) -> None:
        from jobs.connectors.s3.client import StoreClient

        super().open(context)
        self._client = StoreClient(self.values, context)

    async def inventory(
        self, start: str, cursor: str, gate: Gate
    ) -> AsyncGenerator[InventoryPage | Failed, None]:
        from jobs.connectors.s3.inventory import pages_under

        with_subfolders = self.context.profile.scope.setting != CrawlSetting.PAGE
        listed = pages_under(start, cursor, with_subfolders, self._client, gate)
        async with aclosing(listed) as pages:
            async for page in pages:
                yield page

    async def fetch(self, address: str, known: Validators, gate: Gate) -> Fetched:
        from jobs.connectors.s3.objects import read_object

        if self.why_left_out(address, self.context.profile.start_addresses):
            return Missing()  # listings omit it, so it leaves the index like a deleted object
        return await read_object(address, known, self._client, self.context, gate)

    async def close(self) -> None:
        await self._client.close()
