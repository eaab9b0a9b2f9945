"""An output worker does a few seconds of work on one output: sending, auditing and spot checks.

Requests to the output run in threads, and all database work stays in the caller's thread. The
worker is a generator that yields the request it is waiting for, so that one process can serve every
output at once.
"""

import logging
import time
import traceback
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future
from datetime import datetime, timedelta
from functools import partial
from typing import Any, TypeVar

from django.db import DatabaseError, InterfaceError

from jobs.blocking import begin
from jobs.engine.core import log_events
from jobs.engine.delivery import audits, erasing, output_secrets, passages, senders
from jobs.engine.delivery.setbacks import setback_of
from jobs.engine.delivery.steps import Steps, Superseded, ending_with, stretch
from jobs.models import Audit, Output
from jobs.models.audit import AuditPhase
from jobs.outputs.base import Change, Down, Overtaken, Refused, Sender
from jobs.outputs.batching import Receipt, Shipment
from jobs.policy.common import progress_rate
from jobs.policy.common.backoff import postponed_until
from jobs.store import db_clock, deliveries, leases
from jobs.store.deliveries import Item

logger = logging.getLogger(__name__)

SPOT_CHECK_EVERY = timedelta(minutes=1)

_WITNESSES = 5
_SMALL_REQUEST = 2**16
# The built-in search holds the database's write lock for a whole batch.
_MOST_FOR_THE_DATABASE = 250
# In a higher version number, JavaScript and some engines lose digits.
_HIGHEST_VERSION = 2**53

T = TypeVar("T")


class OutputWorker:
    def __init__(self, output: Output, token: str) -> None:
        self.output = output
        self._token = token
        self._stretch_lasts = stretch()
        self._asked_at = time.monotonic()
        self._sender: Sender
        # Some of the last batch was left to wait for vectors, so the backlog may hold more.
        self._has_put_off = False

    def run(self) -> Steps[None]:
        output = self.output
        if output.deleting:
            erasing.erase_some(output)
            return
        self._write(**output_secrets.sealing(output))
        audits.keep_time(output, was_interrupted=bool(output.lease_token), now=db_clock.now())
        try:
            self._sender = senders.sender_for(output)
            with ending_with(self._sender.close):
                yield from self._work()
        except Superseded:
            return
        except (DatabaseError, InterfaceError) as error:
            self._failed(error)
            raise
        except Exception as error:
            self._failed(error)
        self._write(backlog=deliveries.backlog(output.pk).count())

    def _work(self) -> Steps[None]:
        notes = yield from self._ask(self._sender.prepare)
        self._write(notes=[output_secrets.without_secrets(note, self.output) for note in notes])
        self._write(learnt=dict(self._sender.learnt))
        while self._has_time():
            audit = audits.at_work(self.output, db_clock.now())
            if audit:
                yield from self._audit(audit)
            elif self._is_spot_check_due():
                yield from self._spot_check()
            elif batch := self._next_batch() or self._failed_batch():
                yield from self._send(batch)
                if not self.output.looks_whole:  # this batch may have mended it: check again
                    self._write(spot_check_at=self.output.spot_check_at and db_clock.now())
            elif self._has_put_off:
                self._has_put_off = False
                yield from self._ask(lambda: None)  # other outputs get their turn
            elif not self._works():
                return

    def _has_time(self) -> bool:
        """False when time is up, or `prepare` must map a new property's field or the vector's."""
        target = self._sender.target
        types = senders.field_types(self.output.pk, target.optional_fields)
        is_current = (target.types, target.dimension) == (types, senders.dimension_of(self.output))
        return self._stretch_lasts() and is_current

    @property
    def _batch_documents(self) -> int:
        """The batch size. Each failure in a row halves it, in case the size is the cause."""
        most = max(self.output.batch_documents >> min(self.output.failures, 20), 1)
        return min(most, _MOST_FOR_THE_DATABASE) if self._sender.uses_database else most

    def _next_batch(self, but: Sequence[Change] = ()) -> list[Change]:
        under_way = [change.item.delivery_id for change in but]
        return self._pack(deliveries.pending(self.output, self._batch_documents, under_way))

    def _failed_batch(self) -> list[Change]:
        """A batch of documents that have failed before.

        While the output is failing, only half of them are sent at a time. One bad document then
        leaves the other half able to get through.
        """
        rows = deliveries.failed(self.output.pk, self._batch_documents)
        if self.output.failures:
            rows = rows[: (rows.count() + 1) // 2]
        return self._pack(deliveries.items(self.output, rows))

    @property
    def _batch_bytes(self) -> float:
        return min(self.output.batch_mb * 2**20, self.output.accepted_bytes or float("inf"))

    def _request_bytes(self, batch: Sequence[Change]) -> float:
        """For passages. Failures halve it, since one document may be too much to take in time."""
        failures = max(self.output.failures, *(change.item.failures for change in batch))
        halved = max(int(self._batch_bytes) >> min(failures, 20), _SMALL_REQUEST)
        return min(halved, self._batch_bytes)

    def _pack(self, items: Iterable[Item]) -> list[Change]:
        batch, has_put_off = passages.packed(self.output, self._sender, items, self._batch_bytes)
        self._has_put_off |= has_put_off
        return batch

    def _witness(self) -> list[Change]:
        """A document that the output already holds, if any, to resend as a test of the output.

        See `outputs.batching`. The oldest few take turns, since the output may now refuse one of
        them.
        """
        if self._sender.uses_database:
            return []
        confirmed = deliveries.confirmed(self.output.pk)
        if not (ids := list(confirmed.order_by("id").values_list("id", flat=True)[:_WITNESSES])):
            return []
        chosen = confirmed.filter(pk=ids[self.output.failures % len(ids)])
        return passages.packed_again(
            self.output, self._sender, deliveries.items(self.output, chosen)
        )

    def _send(self, batch: list[Change]) -> Steps[None]:
        """Sends batch after batch, and reads the next while the output works on the last."""
        while batch:
            witness = self._witness()
            is_well = not self.output.failures
            first = next(iter(witness), None)
            most_bytes = self._request_bytes(batch)
            shipment = Shipment(self._sender, batch, first, stretch(), is_well, most_bytes)
            flight = self._start(shipment.send)
            reads_ahead = is_well and not flight.done() and self._has_time()
            following = self._next_batch(but=batch) if reads_ahead else []
            try:
                receipt = yield from self._wait(flight)
            except Superseded:
                # Another output worker may have sent newer versions, which these overwrote.
                if Output.objects.filter(pk=self.output.pk, deleting=False).exists():
                    sent = {change.key: change.item.most_records for change in (*batch, *witness)}
                    deliveries.send_records_again(self.output.pk, sent)
                raise
            self._book(batch, receipt)
            given = deliveries.still_given(self.output, [change.item for change in following])
            following = [change for change in following if change.item.delivery_id in given]
            batch = [] if receipt.accepted_bytes else following

    def _book(self, batch: Sequence[Change], receipt: Receipt) -> None:
        output, now = self.output, db_clock.now()
        passages.confirm(output, [change.item for change in receipt.taken], now)
        if failed := [change.item for change in batch if change.key in receipt.failures]:
            deliveries.count_failures(failed, receipt.failures)
        if receipt.problems:
            self._set_aside(batch, receipt.problems)
        self._write(learnt=dict(self._sender.learnt))
        if receipt.taken:
            sent = output.sent + len(receipt.taken)
            self._write(
                sent=sent, sent_at=now, samples=progress_rate.sampled(output.samples, sent, now)
            )
        if receipt.accepted_bytes:
            self._write(accepted_bytes=receipt.accepted_bytes)
        if receipt.stop:
            raise receipt.stop
        self._works()

    def _set_aside(self, batch: Sequence[Change], problems: dict[str, Exception]) -> None:
        """Takes the documents that failed by their own fault out of the backlog.

        A refused document waits until it changes or is resent. Any other, and every removal, is
        given a time for its next try.
        """
        output, now, refusals = self.output, db_clock.now(), []
        for item in (change.item for change in batch if change.key in problems):
            problem = problems[item.key]
            if isinstance(problem, Overtaken):
                if problem.version < _HIGHEST_VERSION:
                    deliveries.send_again(output.pk, [item.key], above=problem.version)
                    continue
                problem = Refused(str(problem))
            is_final = isinstance(problem, Refused) and item.document_id is not None
            retry_at = None if is_final else postponed_until(item.postponements, now)
            reason = output_secrets.reason_of(problem, output)
            refusals.append((item, reason, retry_at))
            if not item.postponements:
                told = f"The output {output} refused {item.address or item.key}: {reason}"
                log_events.tell("document_refused", told, output=output.name, address=item.address)
        deliveries.set_aside(refusals)
        self._plan_spot_check(output.spot_check_at)

    def _audit(self, audit: Audit) -> Steps[None]:
        """Does one step of the audit. An error ends the audit, so it cannot block the backlog."""
        try:
            if audit.phase == AuditPhase.READING:
                yield from self._read_page(audit)
                return
            if audit.phase == AuditPhase.SEEKING and (keys := audits.unseen_keys(audit)):
                if late := (yield from self._ask(partial(self._sender.look_up, keys))):
                    audits.record_late(audit, self._sender, late)
            elif audit.phase == AuditPhase.REPAIRING and audit.cursor is None:
                wrong = audits.keys_held_wrongly(audit)
                yield from self._ask(partial(self._sender.drop_copies, wrong))
        except (Superseded, DatabaseError, InterfaceError):
            raise
        except Exception as error:
            audits.end(audit, db_clock.now(), output_secrets.reason_of(error, self.output))
        else:
            audits.step(audit, db_clock.now())
            yield from self._ask(lambda: None)  # other outputs get their turn

    def _read_page(self, audit: Audit) -> Steps[None]:
        sender = self._sender
        page = yield from self._ask(partial(sender.holdings, audit.cursor))
        findings = audits.judge(audit, sender, page.documents)
        if keys := findings.faulty_keys:
            current = yield from self._ask(partial(sender.look_up, keys))
            if current is not None:
                outdated = set(keys)
                others = [held for held in page.documents if held.key not in outdated]
                findings = audits.judge(audit, sender, others + current)
        audits.record_page(audit, findings, page.cursor)

    def _is_spot_check_due(self) -> bool:
        return self.output.spot_check_at is not None and self.output.spot_check_at <= db_clock.now()

    def _spot_check(self) -> Steps[None]:
        """Returns due retries to the backlog, and checks that the index has not vanished.

        It asks for the oldest documents, because an index that was created anew would lack those.
        """
        now = db_clock.now()
        deliveries.take_back(deliveries.postponed(self.output.pk).filter(retry_at__lte=now))
        self._plan_spot_check(None if self.output.is_built_in else now + SPOT_CHECK_EVERY)
        oldest = deliveries.confirmed(self.output.pk).order_by("id")[:_WITNESSES]
        if not (keys := list(oldest.values_list("key", flat=True))):
            return
        is_whole = yield from self._ask(lambda: all(map(self._sender.holds, keys)))
        # Audit only when documents first go missing. Otherwise an index that no repair can mend
        # would be refilled for ever.
        if self.output.looks_whole and not is_whole:
            audits.ask(self.output, audits.EMPTIED, self.output.repairs, db_clock.now())
        self._write(looks_whole=is_whole)

    def _plan_spot_check(self, latest: datetime | None) -> None:
        times = filter(None, [latest, deliveries.next_retry(self.output.pk)])
        self._write(spot_check_at=min(times, default=None))

    def _works(self) -> bool:
        """Records that the output works. True if it had been failing."""
        output = self.output
        if not output.failing_since:
            return False
        log_events.tell("output_up", f"The output {output} works again.", output=output.name)
        self._write(failing_since=None, failures=0, retry_at=None, trouble="")
        self._write(spot_check_at=output.spot_check_at and db_clock.now())
        return True

    def _failed(self, error: Exception) -> None:
        output, now = self.output, db_clock.now()
        setback = setback_of(error, output, output.failures + 1, self._asked_at, now)
        if not output.failures:
            told = f"The output {output} failed, and will be tried again: {setback.reason}"
            log_events.tell("output_down", told, logging.WARNING, output=output.name)
            if not isinstance(error, Down | OSError):
                trace = "".join(traceback.format_exception(error))
                trace = output_secrets.without_secrets(trace, output)
                logger.error("The output %s failed unexpectedly.\n%s", output, trace)
        self._write(
            error=setback.stored_reason,
            error_at=now,
            failing_since=output.failing_since or now,
            failures=output.failures + 1,
            trouble=setback.trouble,
            retry_at=setback.retry_at,
        )

    def _write(self, **values: Any) -> None:
        output = self.output
        if changes := {name: v for name, v in values.items() if getattr(output, name) != v}:
            vars(output).update(changes)
            self._row().update(**changes)

    def _row(self) -> Any:
        output = self.output
        return Output.objects.filter(
            pk=output.pk, lease_token=self._token, revision=output.revision
        )

    def _ask(self, call: Callable[[], T]) -> Steps[T]:
        return (yield from self._wait(self._start(call)))

    def _start(self, call: Callable[[], T]) -> Future[T]:
        self._asked_at = time.monotonic()
        return begin(call, in_a_thread=not self._sender.uses_database)

    def _wait(self, future: Future[T]) -> Steps[T]:
        yield future
        if not self._row().update(lease_until=db_clock.now() + leases.LENGTH):
            raise Superseded
        return future.result()
