"""Databases as a kind of content source."""

import re
from collections.abc import AsyncGenerator, Mapping
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote

from django.core.exceptions import ValidationError

from jobs.connectors.base import (
    AddressError,
    Connector,
    Context,
    Failed,
    Fetched,
    Gate,
    InventoryPage,
    Traits,
    Validators,
)
from jobs.connectors.database.drivers import DRIVERS
from jobs.connectors.database.location import (
    PRODUCTS,
    SCHEME,
    DatabaseUrl,
    Product,
    file_behind,
    location_of,
)
from jobs.connectors.database.query import QueryField, table_of
from jobs.connectors.folder.roots import check_under_a_root
from jobs.fields import CaCertificates, Secret

if TYPE_CHECKING:
    from jobs.connectors.database.reader import DatabaseReader


def _check_installed(url: str) -> None:
    if why := DRIVERS[location_of(url).product].why_missing():
        raise ValidationError(why)


_URL = DatabaseUrl(
    "Database URL",
    "Such as postgresql://crawler@db.example.com/shop. It may also begin with mysql://, mariadb:// "
    "or mssql://. A SQLite file is sqlite:////srv/data/shop.db.",
)
_URL.validators.append(_check_installed)


class DatabaseConnector(Connector):
    label = "Database"
    summary = "The rows of a query on PostgreSQL, MySQL, SQL Server or SQLite."
    schemes = (SCHEME, *PRODUCTS)
    example = "postgresql://crawler@db.example.com/shop"
    traits = Traits(lists_completely=True, is_paced=True, has_permissions=True, has_inventory=True)
    settings = {
        "url": _URL,
        "password": Secret("Password"),
        "query": QueryField(
            "Query",
            "It gives the columns id, title, and one of text, html or file. It may add url, "
            "changed_at and readers. Any other column becomes a crawled property. "
            "Viewers and operators can read the query, so put no secret in it.",
        ),
        "ca_certificate": CaCertificates(),
    }
    address_setting = "url"
    needs_no_full_crawl = ("password", "ca_certificate")
    editor_settings = ("password",)
    rare_settings = ("ca_certificate",)
    masks_its_quotes = True
    default_delay = 0
    default_audience = "The default: each row’s readers, or administrators only without that column"
    trial_label = "Run the query"

    _reader: "DatabaseReader"

    @classmethod
    def problems_with(cls, values: Mapping[str, Any]) -> dict[str, str]:
        checks_none = location_of(values["url"]).product in (Product.SQL_SERVER, Product.SQLITE)
        told = "It is used only with PostgreSQL, MySQL and MariaDB."
        return {"ca_certificate": told} if checks_none and values["ca_certificate"] else {}

    @classmethod
    def read_address(cls, typed: str) -> str:
        if not typed.strip().lower().startswith(f"{SCHEME}://"):
            raise AddressError(f"A row’s address begins with {SCHEME}://. Its url works too.")
        return super().read_address(typed)

    @classmethod
    def start_for(cls, values: Mapping[str, Any], earlier: str = "") -> str:
        """The table's name stays, so that rewriting the query gives no row a new address."""
        kept = re.fullmatch(rf"{SCHEME}://.+/.+/(\w{{1,64}})/", unquote(earlier))
        table = kept[1] if kept else table_of(values["query"])
        return location_of(values["url"]).start_address(table)

    @classmethod
    def check_permitted(cls, address: str) -> None:
        if path := file_behind(address):
            check_under_a_root(path)

    def open(self, context: Context) -> None:
        from jobs.connectors.database.reader import DatabaseReader  # SQLAlchemy is slow to import

        super().open(context)
        self._reader = DatabaseReader(self.values, context)

    def inventory(
        self, start: str, cursor: str, gate: Gate
    ) -> AsyncGenerator[InventoryPage | Failed, None]:
        return self._reader.inventory(start, gate)

    async def fetch(self, address: str, known: Validators, gate: Gate) -> Fetched:
        return await self._reader.read(address, known, gate)

    async def close(self) -> None:
        await self._reader.close()
