"""Making a batch for an output, and getting it there in as many parts as it takes."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from jobs.outputs.base import Change, Down, Problems, Refused, Sender, TooLarge
from jobs.store.deliveries import Item

# What an output's protocol adds to each document, at most.
_WRAPPING = 120


def size_of(changes: Sequence[Change]) -> int:
    return sum(len(change.json) + _WRAPPING for change in changes)


def pack(sender: Sender, items: Iterable[Item], most_bytes: float) -> list[Change]:
    """As many as fit. One that is too large by itself goes alone."""
    changes: list[Change] = []
    size = 0
    for item in items:
        body = None if item.document_id is None else sender.body(item)
        encoded = b"" if body is None else json.dumps(body, ensure_ascii=False).encode()
        size += (len(item.text) if sender.uses_database else len(encoded)) + _WRAPPING
        if changes and size > most_bytes:
            break
        changes.append(Change(item, body, encoded))
    return changes


@dataclass
class Receipt:
    """`accepted_bytes`: what batches should keep to from now on. `stop`: why some are unsent."""

    taken: list[Change] = field(default_factory=list)
    problems: Problems = field(default_factory=dict)
    accepted_bytes: int | None = None
    stop: Exception | None = None


def send_in_parts(sender: Sender, changes: Sequence[Change]) -> Receipt:
    receipt, parts = Receipt(), [changes]
    while parts and receipt.stop is None:
        part = parts.pop()
        try:
            problems = sender.send(part)
        except Refused as refusal:
            if len(part) == 1:
                receipt.problems[part[0].key] = refusal
                continue
            if isinstance(refusal, TooLarge):
                receipt.accepted_bytes = size_of(part) // 2
            parts += [part[len(part) // 2 :], part[: len(part) // 2]]
        except Exception as error:
            receipt.stop = error
        else:
            receipt.taken += [change for change in part if change.key not in problems]
            receipt.problems |= problems
            receipt.stop = next((p for p in problems.values() if isinstance(p, Down)), None)
    return receipt
