"""Packing a batch for an output, and splitting a failed batch to find the document at fault.

A failure is blamed on a document only if the output accepts others in the same request, or if the
document fails twice and the output accepts others after each failure. Otherwise the output is at
fault, and no document is set aside. When no other document is left to tell the two cases apart, a
*witness* is sent: a document that the output already holds.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from jobs.outputs import records
from jobs.outputs.base import Busy, Change, Down, Overtaken, Refused, Sender, TooLarge
from jobs.policy.access.audience import EVERYONE_KEY
from jobs.store.deliveries import Item

# After this many refusals in a row, the witness is sent to see whether the output works at all.
_MOST_UNEXPLAINED = 25
# Once documents have failed this often, a Retry-After may be about them and not about the output.
_MOST_RESTS = 3


def size_of(changes: Sequence[Change]) -> int:
    return sum(map(records.size_of, changes))


def pack(sender: Sender, items: Iterable[Item], most_bytes: float) -> list[Change]:
    """Encodes as many items as fit in `most_bytes`. An item that is too large goes alone."""
    changes: list[Change] = []
    size = 0
    for item in items:
        change = records.change_of(sender, item)
        size += len(item.text) + records.WRAPPING if sender.uses_database else size_of([change])
        if changes and size > most_bytes:
            break
        changes.append(change)
    return changes


@dataclass
class Receipt:
    """What became of a batch.

    `problems` holds, by key, the errors that are the documents' own fault. `failures` counts each
    key's failed requests. `accepted_bytes` is a new size limit for batches. `stop` is the error
    that left some documents unsent.
    """

    taken: list[Change] = field(default_factory=list)
    problems: dict[str, Exception] = field(default_factory=dict)
    failures: Counter[str] = field(default_factory=Counter)
    accepted_bytes: int | None = None
    stop: Exception | None = None


class _UnexplainedFailure(NamedTuple):
    """A failure that may be the document's or the output's."""

    change: Change
    problem: Exception


class Shipment:
    """Sends one batch, and halves the parts that fail until the failing documents are found.

    The search stops once `has_time` returns False. `was_well`: the output accepted the last batch.
    A document's passages go in requests of up to `most_bytes`.
    """

    def __init__(
        self,
        sender: Sender,
        changes: Sequence[Change],
        witness: Change | None,
        has_time: Callable[[], bool],
        was_well: bool = True,
        most_bytes: float = float("inf"),
    ) -> None:
        self._records = records.RecordSender(sender, most_bytes)
        self._send = self._records.send
        self._sender, self._witness, self._was_well = sender, witness, was_well
        self._has_time = has_time if len(changes) > 1 else lambda: True
        self._only_removes = all(change.body is None for change in changes)
        self._receipt = Receipt()
        self._changes = changes
        self._parts = [list(changes)]
        self._unexplained: list[_UnexplainedFailure] = []
        # The keys of documents that have failed once, after which the output accepted others.
        self._suspects: set[str] = set()
        # The last error other than a refusal, until the output accepts a document again.
        self._outage: Exception | None = None

    def send(self) -> Receipt:
        while self._receipt.stop is None and (self._parts or self._unexplained):
            if self._parts and not self._outage and len(self._unexplained) < _MOST_UNEXPLAINED:
                self._send_part(self._parts.pop())
            else:
                self._test_output()
        if self._sender.target.is_filtered:
            self._take_out_earlier_versions()
        self._receipt.accepted_bytes = self._records.accepted_bytes or self._receipt.accepted_bytes
        return self._receipt

    def _take_out_earlier_versions(self) -> None:
        """A refused document would stay in the output as it was, with an `access` that is too wide.

        It is set aside only once it is out. The removal's version is below that of a later retry.
        """
        receipt = self._receipt
        removals = [
            Change(replace(change.item, document_id=None, version=change.version - 1), None, b"")
            for change in self._changes
            if change.key in receipt.problems and change.body is not None
            if change.item.access != EVERYONE_KEY
            if not isinstance(receipt.problems[change.key], Overtaken)
        ]
        try:
            failed = self._send(removals) if removals else {}
        except Exception as error:
            failed = {change.key: Down(str(error)) for change in removals}
        for key, problem in failed.items():
            if not isinstance(problem, Overtaken):  # then it has taken this version before
                del receipt.problems[key]
                receipt.failures[key] += 1
                receipt.stop = receipt.stop or Down(
                    f"It refuses a restricted document, and also its removal. {problem}"
                )

    def _send_part(self, part: list[Change]) -> None:
        receipt = self._receipt
        try:
            problems = self._send(part)
        except Refused as refusal:
            if isinstance(refusal, TooLarge) and len(part) > 1:
                receipt.accepted_bytes = size_of(part) // 2
            self._narrow_down(part, refusal)
            return
        except Exception as error:
            self._failed(part, error, took_others=False)
            return
        taken = [change for change in part if change.key not in problems]
        receipt.taken += taken
        # An output that refuses every document may still take removals.
        proofs = [change for change in taken if change.body is not None or self._only_removes]
        if proofs:
            self._witness = self._witness or min(proofs, key=records.size_of)
            self._works()
        failed = []
        for change in part if problems else ():
            problem = problems.get(change.key)
            if isinstance(problem, Down):
                failed.append(change)
            elif problem and (proofs or isinstance(problem, Overtaken)):
                receipt.problems[change.key] = problem
            elif problem:
                self._narrow_down([change], problem)
        if failed:
            self._failed(failed, problems[failed[0].key], bool(proofs), is_alone=len(part) == 1)

    def _failed(
        self, part: list[Change], error: Exception, took_others: bool, is_alone: bool = True
    ) -> None:
        """Handles an error that is not a refusal, by stopping or by splitting the part.

        A first failure stops the batch so that the output can rest, unless the output accepted the
        other documents in the request.
        """
        receipt = self._receipt
        earlier = min(change.item.failures + receipt.failures[change.key] for change in part)
        is_partial = took_others and not isinstance(error, Busy)
        asks_for_rest = isinstance(error, Down) and error.retry_at is not None
        must_rest = asks_for_rest and not (self._was_well and earlier >= _MOST_RESTS)
        if (earlier or is_partial) and not must_rest and self._has_time():
            self._outage = None if took_others else error
            self._narrow_down(part, error, is_alone)
        else:
            receipt.failures.update(change.key for change in part)
            receipt.stop = error

    def _narrow_down(self, part: list[Change], problem: Exception, is_alone: bool = True) -> None:
        """Splits a failed part. A single document becomes a suspect only if it was sent alone."""
        self._receipt.failures.update(change.key for change in part)
        if len(part) == 1 and is_alone:
            self._unexplained.append(_UnexplainedFailure(part[0], problem))
        else:
            self._parts += filter(None, [part[len(part) // 2 :], part[: len(part) // 2]])

    def _works(self) -> None:
        suspects = self._suspects
        self._receipt.problems |= {c.key: why for c, why in self._unexplained if c.key in suspects}
        # The output may have recovered only just now, so a document that failed once is sent again.
        if again := [change for change, _ in self._unexplained if change.key not in suspects]:
            self._parts.append(again)
            suspects.update(change.key for change in again)
        self._unexplained, self._outage = [], None

    def _test_output(self) -> None:
        cause = self._outage or Down(
            f"It takes no document at all, so none is set aside. {self._unexplained[-1].problem}"
        )
        if self._witness:
            is_well = self._takes(self._witness)
        elif waiting := [change for part in self._parts for change in part]:
            # The output holds nothing yet, so the document most likely to be accepted is the
            # witness.
            self._witness = first = min(waiting, key=_risk)
            if is_well := self._takes(first):
                self._receipt.taken.append(first)
                rest = ([change for change in part if change is not first] for part in self._parts)
                self._parts = list(filter(None, rest))
            else:
                self._receipt.failures[first.key] += 1
        else:
            is_well = False
        if is_well:
            self._works()
        else:
            self._receipt.stop = cause

    def _takes(self, change: Change) -> bool:
        try:
            return change.key not in self._send([change])
        except Exception:
            return False


def _risk(change: Change) -> tuple[bool, int, int]:
    return change.body is None, change.item.failures, records.size_of(change)
