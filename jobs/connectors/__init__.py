"""The kinds of content source. `base` says what a kind is.

Each kind owns its schemes, so an address tells which connector reads it.
"""

import logging
import re
from functools import cache
from importlib.metadata import entry_points

from jobs.connectors.base import Connector, Gate, Traits
from jobs.connectors.common_settings import check_own_settings
from jobs.connectors.database.connector import DatabaseConnector
from jobs.connectors.folder.connector import FolderConnector
from jobs.connectors.folder.paths import looks_like_a_path
from jobs.connectors.s3.connector import S3Connector
from jobs.connectors.smb.addresses import looks_like_a_share
from jobs.connectors.smb.connector import SmbConnector
from jobs.connectors.web.connector import WebConnector
from jobs.policy.addresses.urls import AddressError
from jobs.policy.content.results import Failed, Validators
from jobs.policy.profile import Profile

logger = logging.getLogger(__name__)

ENTRY_POINTS = "crawladmin.connectors"
DEFAULT_KIND = "web"

_OURS: dict[str, type[Connector]] = {
    DEFAULT_KIND: WebConnector,
    "folder": FolderConnector,
    "smb": SmbConnector,
    "s3": S3Connector,
    "database": DatabaseConnector,
}
_SCHEME = re.compile(r"[a-z][a-z0-9+.-]*")


@cache
def kinds() -> dict[str, type[Connector]]:
    """Ours, and those of other packages. One that is broken does not take the rest with it."""
    found = dict(_OURS)
    for entry in entry_points(group=ENTRY_POINTS):
        try:
            found[entry.name] = _checked(entry.name, entry.load(), found)
        except Exception as error:
            logger.error("The connector “%s” could not be loaded: %r", entry.name, error)
    return found


def _checked(name: str, kind: object, others: dict[str, type[Connector]]) -> type[Connector]:
    if not (isinstance(kind, type) and issubclass(kind, Connector)):
        raise TypeError("it is not a subclass of Connector")
    if lacking := [a for a in ("label", "schemes", "example", "traits") if not hasattr(kind, a)]:
        raise TypeError(f"it does not set {', '.join(lacking)}")
    if kind.__init__ is not Connector.__init__:
        raise TypeError("it has its own __init__. Set things up in open instead")
    if not isinstance(kind.traits, Traits):
        raise TypeError("its traits must be a Traits")
    if kind.traits.has_inventory and not kind.traits.lists_completely:
        raise ValueError("the trait has_inventory needs lists_completely")
    if kind.address_setting and kind.address_setting not in kind.settings:
        raise ValueError("its address_setting is none of its settings")
    if not (isinstance(kind.schemes, tuple) and kind.schemes):
        raise TypeError('its schemes must be a tuple, such as ("notes",)')
    if not all(map(_SCHEME.fullmatch, kind.schemes)):
        raise ValueError("a scheme must be in lower case, without ://")
    check_own_settings(kind.settings)
    for other_name, other in others.items():
        if name == other_name or set(kind.schemes) & set(other.schemes):
            raise ValueError(f"the connector “{other_name}” has its name or one of its schemes")
    return kind


class UninstalledConnector(Connector):
    """Stands in for a kind whose package has gone. Its jobs pause, and keep their documents."""

    label = "Not installed"
    schemes = ()
    example = ""
    traits = Traits(lists_completely=True, has_permissions=True)  # so that none are lifted
    PROBLEM = "The package that provides this kind of source is not installed."

    @classmethod
    def start_address(cls, typed: str) -> str:
        raise AddressError(cls.PROBLEM)

    async def fetch(self, address: str, known: Validators, gate: Gate) -> Failed:
        return Failed(self.PROBLEM, final=True, refused=True)


def kind_named(name: str) -> type[Connector]:
    return _OURS.get(name) or kinds().get(name, UninstalledConnector)


def kind_name_for(text: str) -> str:
    """The kind that reads an address, stored or typed. A web address needs no scheme."""
    if looks_like_a_share(text):
        return "smb"
    scheme = text.strip().strip("\ufeff\u200b").partition("://")[0].lower()
    schemes = {scheme, scheme.removeprefix("jdbc:").partition("+")[0]}  # as in mysql+pymysql://
    for name, kind in kinds().items() if "://" in text else ():
        if schemes.intersection(kind.schemes):
            return name
    return "folder" if looks_like_a_path(text) else DEFAULT_KIND


def kind_for(text: str) -> type[Connector]:
    return kind_named(kind_name_for(text))


def unpaced_prefixes() -> tuple[str, ...]:
    """How the addresses begin that quotas and host rules do not apply to."""
    unpaced = (kind for kind in kinds().values() if not kind.traits.is_paced)
    return tuple(f"{scheme}://" for kind in unpaced for scheme in kind.schemes)


def connector_of(profile: Profile) -> Connector:
    return kind_named(profile.kind)(profile.settings, profile.root)
