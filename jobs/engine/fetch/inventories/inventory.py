"""An inventory: all documents under a start address, kept on disk and read as folder listings.

A folder's stamp sums up all that lies below it, so a crawl descends only where something changed.
A large folder is listed in shards, which bounds the memory and the transaction of each listing.
Both files are temporary, and go with the object or the process.
"""

import pickle
import sqlite3
import tempfile
import threading
import weakref
from array import array
from collections.abc import Iterator
from datetime import datetime
from hashlib import blake2b
from itertools import groupby, islice, repeat
from operator import attrgetter, itemgetter

from django.conf import settings

from jobs.connectors.results import InventoryPage, escaped_path, storable, too_long
from jobs.policy.access.rules import UNREAD, AccessRule
from jobs.policy.addresses.identity import digest
from jobs.policy.addresses.shards import HASH_DIGITS, folder_and_digits, hash_of, shard_address
from jobs.policy.content.listing import Entry, Listing, ListingKind

MOST_ENTRIES = 2000

_IN_MEMORY_BYTES = 2**18
# `folder` is relative to the start address. `mark` is a hash of the name, the stamp and the rule.
_TABLES = """
    PRAGMA journal_mode = OFF; PRAGMA temp_store = FILE;
    CREATE TABLE unsorted (depth, folder, hash, name, stamp, rule, mark);
    CREATE TABLE entries (
        depth, folder, hash, name, number, stamp, rule, mark,
        PRIMARY KEY (depth, folder, hash, name, number)
    ) WITHOUT ROWID;
    CREATE TABLE rules (id INTEGER PRIMARY KEY, pickled);
"""
_STAMP = "count(*) || '-' || sum(mark >> 32) || '-' || sum(mark & 0xffffffff)"
_IN_LISTING = "FROM entries WHERE depth = ? AND folder = ? AND hash >= ? AND hash < ?"

_Row = tuple[int, str, str, str, str, int, int]


class Inventory:
    """Give it all pages, then ask it for listings. The first such question sorts the entries."""

    def __init__(self, start: str, began_at: datetime) -> None:
        self.start, self.began_at = start, began_at
        self.size = 0
        self.cursor = ""
        self.is_complete = False
        self._problems: list[str] = []
        self._too_long = 0
        self._digests = [blake2b(digest_size=16) for _ in ("paths", "stamps", "rules")]
        self._pages = tempfile.SpooledTemporaryFile(_IN_MEMORY_BYTES)  # noqa: SIM115
        weakref.finalize(self, self._pages.close)
        self._sorted: sqlite3.Connection | None = None
        self._lock = threading.Lock()

    def add(self, page: InventoryPage) -> None:
        paths, stamps, rules, self.cursor, problem = page
        if len(stamps) != len(paths) or len(rules) not in (0, len(paths)):
            raise ValueError("A page needs as many stamps, and rules if any, as it has paths.")
        self._problems += [problem] if problem and problem not in self._problems else []
        self.size += len(paths)
        for hashed, texts in zip(self._digests, (paths, stamps), strict=False):
            hashed.update("\0".join([*texts, ""]).encode(errors="surrogatepass"))
        self._digests[-1].update(array("q", map(attrgetter("id"), rules)))
        pickle.dump((paths, stamps, rules), self._pages)

    @property
    def validator(self) -> str:
        """It is equal if the same entries came in the same order, and needs no sorting."""
        return blake2b(b"".join(one.digest() for one in self._digests), digest_size=16).hexdigest()

    @property
    def problem(self) -> str:
        return " ".join(self._problems)

    def stamp_of(self, address: str) -> str:
        """A folder's or a shard's stamp, or "" if there is no such listing. It may block."""
        folder, digits = folder_and_digits(address)
        above = shard_address(folder, digits[:-1]) if digits[1:] else folder
        with self._lock:
            if digits and not self._is_sharded(above):
                return ""
            return next(self._query(f"SELECT {_STAMP}", address))[0] or ""

    def listing(self, address: str) -> Listing:
        """It may block."""
        folder, digits = folder_and_digits(address)
        with self._lock:
            if self._is_sharded(address):
                found = self._of_shards(address, folder, digits)
            else:
                found = self._of_entries(address, folder)
        if address == self.start:
            problems = (self.problem, too_long(self._too_long), found.problem)
            found.problem = " ".join(filter(None, problems))
        return found

    def _is_sharded(self, address: str) -> bool:
        if len(folder_and_digits(address)[1]) == HASH_DIGITS:
            return False
        return any(self._query("SELECT 1", address, f"LIMIT 1 OFFSET {MOST_ENTRIES}"))

    def _of_shards(self, address: str, folder: str, digits: str) -> Listing:
        shards = (shard_address(folder, f"{digits}{digit:x}") for digit in range(16))
        rows = [(one, *next(self._query(f"SELECT count(*), {_STAMP}", one))) for one in shards]
        entries = [Entry(shard, stamp=stamp) for shard, count, stamp in rows if count]
        note = f"They are listed in {len(entries)} shards."
        return Listing(ListingKind.SHARDS, entries, note=note, size=sum(row[1] for row in rows))

    def _of_entries(self, address: str, folder: str) -> Listing:
        pickled = "(SELECT pickled FROM rules WHERE id = rule)"
        rows = self._query(f"SELECT name, stamp, {pickled}", address, "ORDER BY hash, name")
        rules: dict[bytes | None, AccessRule | None] = {None: None}
        entries, doubled = [], []
        for name, equal in groupby(rows, itemgetter(0)):
            (_, stamp, rule), *others = islice(equal, 2)
            if rule not in rules:
                rules[rule] = pickle.loads(rule)
            entry = Entry(folder + name, stamp=stamp, rule=rules[rule])
            if others:  # no download has this stamp, so every crawl fetches it
                entry = entry._replace(stamp="?", rule=entry.rule and _DOUBLED)
                doubled.append(entry.address)
            entries.append(entry)
        entries.sort(key=attrgetter("address"))
        return Listing(ListingKind.FOLDER, entries, problem=_of_doubled(doubled))

    def _query(self, select: str, address: str, rest: str = "") -> sqlite3.Cursor:
        folder, digits = folder_and_digits(address)
        folder = folder.removeprefix(self.start)
        self._sorted = self._sorted or self._sort()
        bounds = (folder.count("/"), folder, digits, f"{digits}g")
        return self._sorted.execute(f"{select} {_IN_LISTING} {rest}", bounds)

    def _sort(self) -> sqlite3.Connection:
        """Fills `entries` from the deepest folders up, since each needs the stamps below it."""
        database = sqlite3.connect("", check_same_thread=False)
        weakref.finalize(self, database.close)
        database.executescript(_TABLES)
        self._too_long = 0
        for paths, stamps, rules in self._read_pages():
            distinct = {rule.id: rule for rule in rules}
            pickled = ((pk, pickle.dumps(rule)) for pk, rule in distinct.items())
            database.executemany("INSERT OR IGNORE INTO rules VALUES (?, ?)", pickled)
            ids = map(attrgetter("id"), rules) if rules else repeat(UNREAD)
            rows = filter(None, map(self._row_of_file, paths, stamps, ids))
            database.executemany("INSERT INTO unsorted VALUES (?, ?, ?, ?, ?, ?, ?)", rows)
        database.execute(
            "INSERT INTO entries SELECT depth, folder, hash, name, rowid, stamp, rule, mark "
            "FROM unsorted ORDER BY 1, 2, 3, 4, 5"
        )
        (deepest,) = database.execute("SELECT max(depth) FROM entries").fetchone()
        for depth in range(deepest or 0, 0, -1):
            summed = f"SELECT folder, {_STAMP} FROM entries WHERE depth = ? GROUP BY folder"
            database.executemany(
                "INSERT INTO entries VALUES (?, ?, ?, ?, 0, ?, ?, ?)",
                (_row(path, stamp, UNREAD) for path, stamp in database.execute(summed, [depth])),
            )
        self._pages.close()
        return database

    def _read_pages(self) -> Iterator[tuple[list[str], list[str], list[AccessRule]]]:
        end = self._pages.seek(0, 2)
        self._pages.seek(0)
        while self._pages.tell() < end:
            yield pickle.load(self._pages)

    def _row_of_file(self, path: str, stamp: str, rule_id: int) -> _Row | None:
        if not (escaped := escaped_path(path)):
            return None
        if len(self.start) + len(escaped) > settings.LIMITS.address_length:
            self._too_long += 1
            return None
        return _row(escaped, storable(stamp), rule_id)


_DOUBLED = AccessRule(problem="It is listed more than once, so its readers are unknown.")


def _row(path: str, stamp: str, rule_id: int) -> _Row:
    cut = path.rfind("/", 0, -1) + 1
    folder, name = path[:cut], path[cut:]
    mark = digest(f"{name} {rule_id} {stamp}")
    return folder.count("/"), folder, hash_of(name), name, stamp, rule_id, mark


def _of_doubled(addresses: list[str]) -> str:
    more = f", and so are {len(addresses) - 1:,} more" if addresses[1:] else ""
    return f"{min(addresses)} is listed more than once{more}." if addresses else ""
