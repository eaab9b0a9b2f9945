"""An embedding worker does a few seconds of work for the documents that await one output's model.

It stores each answer at once, so no failure and no interruption has a text embedded twice.
"""

import logging
import time
from collections.abc import Sequence
from datetime import datetime
from functools import partial
from typing import Any

from django.db import DatabaseError, InterfaceError
from django.db.models import Exists, OuterRef
from django.db.models.functions import Coalesce, Greatest

from jobs.blocking import begin
from jobs.engine.core import log_events
from jobs.engine.delivery import output_secrets, passages, senders
from jobs.engine.delivery.setbacks import setback_of
from jobs.engine.delivery.steps import Steps, Superseded, ending_with, stretch
from jobs.models import Delivery, Embedding, Output
from jobs.models.output import Trouble
from jobs.outputs.base import Refused
from jobs.outputs.embedders.base import Embedder
from jobs.store import db_clock, deliveries, leases, passage_deliveries, vectors
from jobs.store.deliveries import Item

_DOCUMENTS_AT_ONCE = 50
_PASSAGES_AT_ONCE = 500
# After so many failures in a row, a single text may be what garbles the model's answers.
FAILURES_BEFORE_SUSPICION = 3
_SILENT_ELSEWHERE = "It has left another output without an answer."


class EmbeddingWorker:
    def __init__(self, embedding: Embedding, token: str) -> None:
        self._embedding, self._token = embedding, token
        self._stretch_lasts = stretch()
        self._asked_at: float | None = None
        self._suspects_texts = embedding.failures >= FAILURES_BEFORE_SUSPICION
        self._output: Output
        self._embedder: Embedder

    def run(self) -> Steps[None]:
        if not (output := Output.objects.filter(pk=self._embedding.output_id).first()):
            return
        self._output = output
        try:
            self._embedder = senders.embedder_for(output)
            with ending_with(self._embedder.close):
                yield from self._work()
        except Superseded:
            return
        except (DatabaseError, InterfaceError):
            raise
        except Exception as error:
            self._failed(error)

    def _work(self) -> Steps[None]:
        self._embedder.dimension = self._embedding.dimension or vectors.dimension_of(
            self._embedding.model
        )
        while self._stretch_lasts():
            self._hold_on()
            if not (items := self._next_items()):
                self._works()
                return
            yield from self._embed(items)
            yield begin(lambda: None, in_a_thread=False)  # outputs get their turn

    def _next_items(self) -> list[Item]:
        output, found, count = self._output, [], 0
        rows = deliveries.awaiting_vectors(output.pk).order_by("id")[:_DOCUMENTS_AT_ONCE]
        for item in passages.add(output, deliveries.items(output, rows), self._embedding):
            found.append(item)
            if (count := count + len(item.passages)) >= _PASSAGES_AT_ONCE:
                break
        return found

    def _embed(self, items: Sequence[Item]) -> Steps[None]:
        """Goes through the documents in order, and lets each go as soon as it has its vectors."""
        answered: dict[str, bytes | Refused] = {}
        while items := self._let_go(items, answered):
            # A document may have become restricted, or been removed, since it was read.
            self._hold_on()
            given, versions = (
                deliveries.still_given(self._output, items),
                deliveries.versions_of(items),
            )
            items = [i for i in items if i.delivery_id in given]
            items = [i for i in items if versions.get(i.delivery_id) == i.version]
            wanted = list(dict.fromkeys(text for i in items for text in _lacking(i, answered)))
            # Reading a huge document may take the whole stretch, so one request is always made.
            if not wanted or (self._asked_at and not self._stretch_lasts()):
                return
            answered |= yield from self._ask(wanted[: self._texts_at_once])

    @property
    def _texts_at_once(self) -> int:
        """Each failure in a row halves it, in case the model is too slow for so many."""
        return max(self._embedder.texts_at_once >> min(self._embedding.failures, 20), 1)

    def _ask(self, texts: Sequence[str]) -> Steps[dict[str, bytes | Refused]]:
        self._asked_at = time.monotonic()
        yield (request := begin(partial(self._embedder.embed, texts, self._suspects_texts)))
        answers = request.result()
        made = {text: one for text, one in answers.items() if isinstance(one, bytes)}
        vectors.add(self._embedding, made, db_clock.now())
        self._hold_on()
        self._works()
        return answers

    def _let_go(self, items: Sequence[Item], answered: dict[str, bytes | Refused]) -> list[Item]:
        """Ends the wait of the documents whose passages all have an answer. Returns the others."""
        output, embedding = self._output, self._embedding
        done = {item.key: item for item in items if not _lacking(item, answered)}
        if done:
            if embedding.dimension is None:
                embedding.dimension = self._embedder.dimension or vectors.dimension_of(
                    embedding.model
                )
                self._write(dimension=embedding.dimension)
            vectors.use(embedding, list(done.values()), db_clock.now())
            for item in done.values():
                answers = (answered.get(passage.text) for passage in item.passages)
                if refusal := next((one for one in answers if isinstance(one, Refused)), None):
                    passage_deliveries.set_aside(item, output_secrets.reason_of(refusal, output))
            passage_deliveries.end_wait(output, list(done.values()))
        return [item for item in items if item.key not in done]

    def _works(self) -> None:
        if self._embedding.failures:
            told = f"Nothing waits for a failing model of the output {self._output} any more."
            log_events.tell("embedding_up", told, output=self._output.name)
            self._write(failing_since=None, failures=0, retry_at=None, trouble="")
            self._embedding.failures = 0

    def _failed(self, error: Exception) -> None:
        output, embedding, now = self._output, self._embedding, db_clock.now()
        setback = setback_of(error, output, embedding.failures + 1, self._asked_at, now)
        if not embedding.failures:
            told = f"The model of the output {output} failed, and will be tried again: "
            told += setback.reason
            log_events.tell("embedding_down", told, logging.WARNING, output=output.name)
        is_ours = self._write(
            error=setback.stored_reason,
            failing_since=embedding.failing_since if embedding.failures else now,
            failures=embedding.failures + 1,
            trouble=setback.trouble,
            retry_at=setback.retry_at,
        )
        if setback.is_slow and is_ours:
            self._spare_the_others(now, setback.retry_at)

    def _spare_the_others(self, now: datetime, retry_at: datetime) -> None:
        """Outputs take turns at a model, so otherwise each would wait out the same silence."""
        awaited = Delivery.objects.filter(output=OuterRef("output"), awaits_vectors=True)
        others = Embedding.objects.filter(Exists(awaited), model=self._embedding.model)
        others.exclude(pk=self._embedding.pk).update(
            error=_SILENT_ELSEWHERE,
            failing_since=Coalesce("failing_since", now),
            failures=Greatest("failures", 1),
            trouble=Trouble.SILENT,
            retry_at=Greatest(Coalesce("retry_at", now), retry_at),
        )

    def _hold_on(self) -> None:
        if not self._write(lease_until=db_clock.now() + leases.LENGTH):
            raise Superseded

    def _write(self, **values: Any) -> bool:
        """False if the lease was lost, or the output was edited."""
        embedding, output = self._embedding, self._output
        ours = Embedding.objects.filter(
            pk=embedding.pk, lease_token=self._token, revision=embedding.revision
        )
        unedited = Output.objects.filter(pk=output.pk, revision=output.revision)
        return bool(ours.filter(output__in=unedited).update(**values))


def _lacking(item: Item, answered: dict[str, bytes | Refused]) -> list[str]:
    return [p.text for p in item.passages if p.text not in item.vectors and p.text not in answered]
