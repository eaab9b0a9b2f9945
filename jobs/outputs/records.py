"""A document as the records that an output holds: itself, or one for each of its passages.

The first passage has the document's id, and the others have ID-1, ID-2 and so on. A sender gets
each as if it were a document. With them go the removals of the records that are no longer needed.
"""

import json
import re
import struct
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from jobs.outputs.base import Change, Down, Overtaken, Problems, Sender, TooLarge
from jobs.policy.content.field_names import VECTOR
from jobs.store.deliveries import Item

# The most bytes that an output's protocol adds to each record.
WRAPPING = 120
# About what a passage's other fields take, and a byte of its vector as JSON.
_OTHER_FIELDS, _JSON_BYTES = 500, 4
_LATER_PASSAGE = re.compile(r"([0-9a-f]{32})-([1-9][0-9]{0,6})")


def key_of(document: str, number: int) -> str:
    return f"{document}-{number}" if number else document


def document_and_number(key: str) -> tuple[str, int]:
    return (found[1], int(found[2])) if (found := _LATER_PASSAGE.fullmatch(key)) else (key, 0)


def count_of(item: Item) -> int:
    """How many records the output should hold of it."""
    return 0 if item.document_id is None else len(item.passages) or 1


def record_of(item: Item, number: int) -> Item:
    """One of a document's passages, as if it were a document."""
    if not item.passages:
        return replace(item, records=1)
    passage = item.passages[number]
    values: dict[str, Any] = {"document": item.key, "passage": number}
    values |= {"headings": list(passage.headings), "link": passage.link(item.address)}
    values |= {"page": passage.page} if passage.page else {}
    if numbers := item.vectors.get(passage.text):
        # Nine digits give back each 32-bit number exactly.
        values[VECTOR] = [float(f"{one:.9g}") for (one,) in struct.iter_unpack("<f", numbers)]
    own: dict[str, Any] = {"text": passage.text, "structure": passage.structure, "records": 1}
    return replace(item, key=key_of(item.key, number), passage_fields=values, **own)


def change_of(sender: Sender, item: Item) -> Change:
    """A document's passages are encoded only while they are sent, since there may be very many."""
    if item.document_id is None:
        return Change(item, None, b"")
    if item.passages and sender.target.has_passages:
        return Change(item, {}, b"")
    return _encoded(sender, item)


def _encoded(sender: Sender, item: Item) -> Change:
    body = sender.body(item)
    return Change(item, body, json.dumps(body, ensure_ascii=False).encode())


def size_of(change: Change) -> int:
    if change.json or change.body is None:
        return len(change.json) + WRAPPING * change.item.records
    return size_of_passages(change.item)


def size_of_passages(item: Item) -> int:
    vector = max(map(len, item.vectors.values()), default=0) * _JSON_BYTES
    return len(item.text) + len(item.passages) * (vector + _OTHER_FIELDS + WRAPPING)


class RecordSender:
    """Sends documents as their records, in requests of up to `most_bytes`."""

    def __init__(self, sender: Sender, most_bytes: float) -> None:
        self._sender, self._most_bytes = sender, most_bytes
        # A lower limit, once the output has found a request too large.
        self.accepted_bytes: int | None = None

    def send(self, changes: Sequence[Change]) -> Problems:
        """As `Sender.send`. A document has the gravest problem of any of its records."""
        has_passages = self._sender.target.has_passages
        if not (has_passages or any(change.item.records > 1 for change in changes)):
            return self._sender.send(changes)
        found: Problems = {}
        part: list[Change] = []
        size = 0
        for record in self._records(changes):
            if part and size + size_of(record) > self._most_bytes:
                found |= self._send_part(part)
                part, size = [], 0
            part.append(record)
            size += size_of(record)
        found |= self._send_part(part)
        gravest_last = sorted(found.items(), key=lambda pair: _gravity(pair[1]))
        return {document_and_number(key)[0]: problem for key, problem in gravest_last}

    def _send_part(self, part: Sequence[Change]) -> Problems:
        """One document's passages may be too much for one request, which is no fault of its own."""
        try:
            return self._sender.send(part)
        except TooLarge:
            if len(part) == 1:
                raise
        self.accepted_bytes = int(min(self._most_bytes, sum(map(size_of, part)) // 2))
        self._most_bytes = self.accepted_bytes
        return self._send_part(part[: len(part) // 2]) | self._send_part(part[len(part) // 2 :])

    def _records(self, changes: Sequence[Change]) -> Iterator[Change]:
        """Removals come first, so that a passage which is refused keeps none of them back."""
        for item in (change.item for change in changes):
            for number in range(count_of(item), item.most_records):
                gone = Item(item.delivery_id, item.version, key_of(item.key, number))
                yield Change(gone, None, b"")
        for item in (change.item for change in changes):
            for number in range(count_of(item)):
                yield _encoded(self._sender, record_of(item, number))


def _gravity(problem: Exception) -> tuple[int, int]:
    if isinstance(problem, Overtaken):
        return 0, problem.version
    return 2 if isinstance(problem, Down) else 1, 0
