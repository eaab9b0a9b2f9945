"""Reading a source's start addresses, which also decide its kind.

A kind with an `address_setting` has none to type. Its settings give it one.
"""

from collections.abc import Collection, Sequence

from django.conf import settings

from jobs.config.values import Given, Invalid, Problem, Values, invalid
from jobs.connectors import kind_for, kind_name_for, kind_named, kinds
from jobs.models import ContentSource
from jobs.policy.addresses.urls import AddressError
from jobs.policy.common.limits import variable

_MOST_PROBLEMS = 20


def read(typed: Sequence[str], saved: Collection[str] = (), is_trusted: bool = True) -> list[str]:
    """The addresses as they are stored, each once. Raises Invalid, with each bad one's position.

    A `saved` address is taken as it is, so a folder need not be there at the moment.
    `is_trusted`: they come from someone with a shell, who may add any.
    """
    addresses, problems = [], []
    for position, text in enumerate(typed):
        try:
            if text.strip():
                addresses.append(text if text in saved else _read_one(text, saved, is_trusted))
        except AddressError as error:
            problems.append(Problem((position,), str(error)))
    if (more := len(problems) - _MOST_PROBLEMS) > 0:
        problems[_MOST_PROBLEMS:] = [Problem((), f"And {more:,} more bad addresses.")]
    if len(addresses) > (most := settings.LIMITS.start_addresses):
        told = f"A source may have {most:,} start addresses ({variable('start_addresses')})."
        problems.append(Problem((), told))
    if not (addresses or problems):
        problems.append(Problem((), "Give at least one address."))
    if problems:
        raise Invalid(*problems)
    return list(dict.fromkeys(addresses))


def _read_one(text: str, saved: Collection[str], is_trusted: bool) -> str:
    if len(text) > (most := settings.LIMITS.address_length):
        limit = f"{most:,} characters ({variable('address_length')})"
        raise AddressError(f"The address is longer than {limit}.")
    kind = kind_for(text)
    address = kind.start_address(text)
    if not (is_trusted or address in saved):
        kind.check_permitted(address)
    return address


def kind_of(addresses: Sequence[str], saved: Collection[str] = (), saved_kind: str = "") -> str:
    """The name of their one kind. Raises Invalid.

    A saved address keeps its kind, even if the package that provides the kind has gone.
    """
    names = {saved_kind if address in saved else kind_name_for(address) for address in addresses}
    if len(names) > 1:
        told = "A source has addresses of one kind. Give the others a source of their own."
        raise Invalid(Problem((), told))
    return names.pop()


def kind_without_any(given: Given, stored: ContentSource) -> str:
    """The name of the kind, if it is one that has no start addresses to type, or else ""."""
    if typed := _typed(given):
        name = kind_name_for(typed[0])
    elif not (name := given.get("kind", "")):
        name = stored.kind if stored.pk else ""
    return name if name in kinds() and kind_named(name).address_setting else ""


def moved_to_setting(kind: str, given: Given) -> Given:
    """Takes what was pasted as a start address for the kind's `address_setting`. Raises Invalid.

    A dump gives the stored start address, which has the kind's first scheme, and is passed over.
    """
    connector, typed = kind_named(kind), _typed(given)
    name, stored_start = connector.address_setting, f"{connector.schemes[0]}://"
    if typed[1:]:
        raise invalid("start_addresses", "It reads one. Give each other a source of its own.")
    if not typed or typed[0].startswith(stored_start):
        return given
    if given.get(name) not in (None, "", typed[0]):
        raise invalid("start_addresses", f"The setting {name} says where it is. Give only that.")
    return {**given, name: typed[0]}


def from_settings(
    kind: str, values: Values, given: Given, saved: Sequence[str], is_trusted: bool
) -> list[str]:
    """The one that the settings of a kind with an `address_setting` give. Raises Invalid."""
    connector = kind_named(kind)
    known = (
        one for one in (*saved, *_typed(given)) if one.startswith(f"{connector.schemes[0]}://")
    )
    start = connector.start_for(values, next(known, ""))
    try:
        if not (is_trusted or start in saved):
            connector.check_permitted(start)
    except AddressError as error:
        raise invalid(connector.address_setting, str(error)) from None
    return [start]


def _typed(given: Given) -> list[str]:
    return [text.strip() for text in given.get("start_addresses", ()) if text.strip()]
