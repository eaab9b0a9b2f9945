"""Reading a source's start addresses, which also decide its kind."""

from collections.abc import Collection, Sequence

from django.conf import settings

from jobs.config.values import Invalid, Problem
from jobs.connectors import kind_for, kind_name_for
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
