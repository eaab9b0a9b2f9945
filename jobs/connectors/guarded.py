"""Calling a connector's address methods so that a fault in one harms no other source.

Deliveries and Explain handle many sources at once, so an exception would stop them all. A faulty
method is logged, and the answer of the base class is used in its place.
"""

import logging
import traceback
from collections.abc import Callable

from jobs.connectors.base import Connector, Missing
from jobs.fields import Secret
from jobs.policy.common.masking import without_secrets

logger = logging.getLogger(__name__)


def slot(connector: Connector, address: str) -> str:
    """The address's slot. A page may link to another kind's address, which gets the default."""
    if address.partition(":")[0] not in connector.schemes:
        return Connector.slot(connector, address)
    return _ask(connector, "slot", address, lambda found: address.startswith(f"{found}/"))


def display_address(connector: Connector, address: str) -> str:
    return _ask(connector, "display_address", address, bool)


def stored_address(connector: Connector, displayed: str) -> str:
    return _ask(connector, "stored_address", displayed, lambda found: found.count("/") > 2)


def secrets(connector: Connector) -> list[str]:
    names = (name for name, field in connector.settings.items() if isinstance(field, Secret))
    return [value for name in names if (value := connector.values[name])]


def masked(connector: Connector, text: str) -> str:
    """The text without the connector's secrets."""
    return without_secrets(text, found) if (found := secrets(connector)) else text


def masked_reason(connector: Connector, reason: str) -> str:
    is_safe = connector.masks_its_quotes or reason == Missing().reason
    return reason if is_safe else masked(connector, reason)


def _ask(connector: Connector, method: str, address: str, is_valid: Callable[[str], bool]) -> str:
    try:
        found = getattr(connector, method)(address)
        if isinstance(found, str) and is_valid(found):
            return found
        problem = f"It returned {found!a}."
    except Exception:
        problem = traceback.format_exc()
    name = f"{type(connector).__name__}.{method}"
    logger.error("%s failed for %a.\n%s", name, address, masked(connector, problem))
    default: str = getattr(Connector, method)(connector, address)
    return default
