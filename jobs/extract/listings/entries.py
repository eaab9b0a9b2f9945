"""Gathering a listing's entries, whatever its format, and saying what was left out."""

from datetime import UTC, datetime, time

from jobs.policy.addresses.urls import resolve_route
from jobs.policy.common.limits import Limits, variable
from jobs.policy.common.text import one_line
from jobs.policy.content.dates import read_date
from jobs.policy.content.listing import Entry, Listing, ListingKind
from jobs.policy.content.results import Failed
from jobs.policy.content.typed_values import UnreadableValue

_LONGEST_TITLE = 500

# A date outside these years is a placeholder, and arithmetic on it may overflow.
_YEARS = range(1900, 3000)


class Entries:
    def __init__(self, kind: ListingKind, limits: Limits) -> None:
        self._kind = kind
        self._limits = limits
        self._entries: dict[str, Entry] = {}
        self._complete = True
        self._without_address = 0
        self._too_long = 0
        self._unread_dates = 0

    def add(self, base: str, link: str, updated: str = "", published: str = "") -> None:
        address = resolve_route(base, link) if link else None
        if address is None:
            self._without_address += 1
        elif len(address) > self._limits.address_length:
            self._too_long += 1
        elif address in self._entries or len(self._entries) < self._limits.sitemap_entries:
            self._keep(address, updated, published)
        else:
            self._complete = False

    def listing(self, title: str = "") -> Listing | Failed:
        if not self._entries and (self._without_address or self._too_long):
            return Failed(f"None of its entries can be used. {self._note()}", final=True)
        return Listing(
            self._kind,
            list(self._entries.values()),
            title=one_line(title)[:_LONGEST_TITLE],
            note=self._note(),
            complete=self._complete,
        )

    def _keep(self, address: str, updated: str, published: str) -> None:
        # An unreadable date of change does not fall back: the older date would hide the change.
        updated_at, published_at = self._date(updated), self._date(published)
        entry = Entry(
            address,
            updated_at if updated else published_at,
            (published_at if published else updated_at) if self._kind == ListingKind.FEED else None,
        )
        twin = self._entries.setdefault(address, entry)
        if entry.changed_at and (not twin.changed_at or entry.changed_at > twin.changed_at):
            self._entries[address] = entry

    def _date(self, text: str) -> datetime | None:
        if not text:
            return None
        moment = _moment(text)
        self._unread_dates += moment is None
        return moment

    def _note(self) -> str:
        notes = []
        if not self._complete:
            notes.append(
                f"Only its first {self._limits.sitemap_entries:,} entries are used "
                f"({variable('sitemap_entries')})."
            )
        if self._without_address:
            notes.append(f"Entries left out for having no web address: {self._without_address:,}.")
        if self._too_long:
            notes.append(
                f"Addresses left out for being longer than {self._limits.address_length:,} "
                f"characters ({variable('address_length')}): {self._too_long:,}."
            )
        if self._unread_dates:
            notes.append(
                f"Dates ignored for being unreadable or ambiguous: {self._unread_dates:,}."
            )
        return " ".join(notes)


def _moment(text: str) -> datetime | None:
    """In UTC, which is also the zone of a date that names none."""
    try:
        written = read_date(text)
    except UnreadableValue:
        return None
    if written.has_unread_end or written.day.year not in _YEARS:
        return None
    moment = written.moment or datetime.combine(written.day, time())
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
