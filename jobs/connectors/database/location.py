"""Where a database is: reading the setting `url`, and the start address that stands for it."""

import os
from enum import StrEnum
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, quote, unquote, urlsplit

from django.conf import settings
from django.core.exceptions import ValidationError

from jobs.fields import Text
from jobs.policy.addresses.urls import AddressError, typed_with_scheme

SCHEME = "database"
OWN_DATABASE = "That is crawladmin’s own database, or a copy of it, which is never crawled."


class Product(StrEnum):
    POSTGRESQL = "postgresql"
    MYSQL = "mysql"
    SQL_SERVER = "mssql"
    SQLITE = "sqlite"


PRODUCTS = {product.value: product for product in Product} | {
    "postgres": Product.POSTGRESQL,
    "mariadb": Product.MYSQL,
    "sqlserver": Product.SQL_SERVER,
    "sqlite3": Product.SQLITE,
}
_PORTS = {Product.POSTGRESQL: 5432, Product.MYSQL: 3306, Product.SQL_SERVER: 1433}
# A driver's other options could name another server, or read this machine's files.
_SSL_MODES = {
    Product.POSTGRESQL: ("disable", "allow", "prefer", "require", "verify-ca", "verify-full"),
    Product.MYSQL: ("disable", "prefer", "require", "verify-ca", "verify-full"),
    Product.SQL_SERVER: ("prefer", "require"),
}
_LOOPBACK = ("", "localhost", "127.0.0.1", "::1")
_FORM = (
    "Give it as postgresql://USER@SERVER/DATABASE. It may also begin with mysql://, mariadb:// or "
    "mssql://, or be sqlite:////PATH."
)


class Location(NamedTuple):
    """For SQLite, `database` is the file's path."""

    product: Product
    database: str
    host: str = ""
    port: int = 0
    user: str = ""
    ssl_mode: str = ""

    @property
    def server(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{host}:{self.port}" if host else Product.SQLITE.value

    def start_address(self, table: str) -> str:
        is_a_file = self.product == Product.SQLITE
        path = quote(self.database.lstrip("/")) if is_a_file else quote(self.database, safe="")
        return typed_with_scheme(f"{SCHEME}://{self.server}/{path}/{quote(table, safe='')}/")


def file_behind(start: str) -> Path | None:
    """The SQLite file that a start address stands for, if any."""
    path = start.removeprefix(f"{SCHEME}://{Product.SQLITE}/")
    return None if path == start else Path("/", unquote(path.rstrip("/").rpartition("/")[0]))


def location_of(url: str) -> Location:
    """Raises AddressError, whose message never repeats the URL, since that may hold a password."""
    scheme, has_slashes, rest = url.partition("://")
    if not (has_slashes and (product := PRODUCTS.get(scheme.lower().partition("+")[0]))):
        raise AddressError(_FORM)
    if product == Product.SQLITE:
        if not rest.startswith("/") or not rest.isprintable():
            raise AddressError("Give the file’s whole path, as in sqlite:////srv/data/shop.db.")
        return Location(product, "/" + rest.lstrip("/"))
    if ":" in rest.rpartition("@")[0] or "password=" in rest.lower():
        raise AddressError("Leave the password out of the URL. It has a setting of its own.")
    try:
        parts = urlsplit(f"//{rest}")
        host, port = (parts.hostname or "").encode("idna").decode(), parts.port
    except ValueError:
        raise AddressError(f"Check the server’s name and port. {_FORM}") from None
    database, options = unquote(parts.path.strip("/")), dict(parse_qsl(parts.query, True))
    user, mode = unquote(parts.username or "") or options.pop("user", ""), options.get("sslmode")
    if parts.fragment or not (host and database and user and f"{database}{user}".isprintable()):
        raise AddressError(f"It needs a user, a server and a database. {_FORM}")
    if options.keys() - {"sslmode"} or mode not in (None, *_SSL_MODES[product]):
        modes = ", ".join(_SSL_MODES[product])
        raise AddressError(f"The only option after the ? is sslmode, with one of: {modes}.")
    location = Location(product, database, host, port or _PORTS[product], user, mode or "")
    location.start_address("table")  # refuses what is no server's name
    return location


def is_our_own(location: Location) -> bool:
    """As far as names tell. `drivers` also looks at the tables, once it has connected."""
    own: dict[str, Any] = settings.DATABASES["default"]
    if location.product == Product.SQLITE:
        path = Path(location.database)
        # Merely opening and closing our own file would drop this process's locks on it.
        is_linked = path.exists() and Path(own["NAME"]).exists() and path.samefile(own["NAME"])
        return is_linked or path.is_relative_to(settings.HOME.resolve())
    hosts = {location.host, str(own.get("HOST") or "").lower()}
    is_same_host = len(hosts) == 1 or hosts <= set(_LOOPBACK)
    place = (Product.POSTGRESQL, own["NAME"], int(own.get("PORT") or _PORTS[Product.POSTGRESQL]))
    return is_same_host and (location.product, location.database, location.port) == place


class DatabaseUrl(Text):
    """A SQLite file is stored by its real path, so that no link can lead elsewhere later."""

    def to_python(self, value: Any) -> str:
        url = (super().to_python(value) or "").strip("\ufeff\u200b\"'").removeprefix("jdbc:")
        if not url:
            return ""
        try:
            location = location_of(f"sqlite:///{url}" if url.startswith("/") else url)
        except AddressError as error:
            raise ValidationError(str(error)) from None
        if location.product == Product.SQLITE:
            location = location._replace(database=os.path.realpath(location.database))
            url = f"sqlite:///{location.database}"
        try:
            if is_our_own(location):
                raise ValidationError(OWN_DATABASE)
        except OSError as error:
            raise ValidationError(f"The file cannot be read: {error.strerror}.") from None
        return url
