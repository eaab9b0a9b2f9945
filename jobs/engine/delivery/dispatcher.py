"""Running a worker for each output and each embedding that has work, so that none waits."""

import concurrent.futures
import contextlib
import random
import time
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass
from datetime import datetime
from types import TracebackType
from typing import Any

from django.db.models import Exists, OuterRef, Q, QuerySet

from jobs.engine.delivery.embedding_worker import EmbeddingWorker
from jobs.engine.delivery.output_worker import OutputWorker
from jobs.engine.delivery.steps import Steps
from jobs.models import Audit, Delivery, Embedding, Output
from jobs.models.audit import AuditPhase
from jobs.models.fields import Leased
from jobs.store import db_clock, leases

_LOOK_SECONDS = 0.2
_RENEW_SECONDS = leases.LENGTH.total_seconds() / 6


def deliver(seconds: float, go_on: Callable[[], bool] = lambda: True) -> bool:
    """Sends for about `seconds`, then finishes what has begun. True if more may be waiting.

    While a hanging output keeps this process past the deadline, healthy outputs are still served.
    """
    deadline = time.monotonic() + seconds
    with Dispatch() as dispatch:
        while go_on():
            is_early = time.monotonic() < deadline
            if is_early or dispatch.has_round_from_before(deadline):
                dispatch.take_on(Q() if is_early else Q(failures=0))
            if not dispatch.is_at_work:
                return not is_early
            dispatch.step(_LOOK_SECONDS)
    return False


@dataclass
class _Round:
    """One run of a worker. `awaited` is the request that it is waiting for."""

    steps: Steps[None]
    began_at: float
    awaited: Future[Any] | None = None


class Dispatch:
    """Runs the output workers of one process side by side, and holds their outputs' leases."""

    def __init__(self) -> None:
        self._token = leases.new_token()
        # By the row that is leased.
        self._rounds: dict[tuple[type[Leased], int], _Round] = {}
        self._renewed_at = time.monotonic()
        self._looked_at = 0.0

    def __enter__(self) -> "Dispatch":
        return self

    def __exit__(
        self, kind: type | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        """Gives up the leases. Documents that were being sent stay in the backlog."""
        with contextlib.suppress(Exception):
            for model in self._leased_models:
                leases.abandon(model, self._leased(model), self._token, db_clock.now())

    @property
    def _leased_models(self) -> set[type[Leased]]:
        return {model for model, _ in self._rounds}

    def _leased(self, model: type[Leased]) -> list[int]:
        return [pk for one, pk in self._rounds if one is model]

    def take_on(self, which: Q) -> None:
        """Starts a worker for each output in `which` that has work and is not leased elsewhere."""
        if self._rounds and time.monotonic() - self._looked_at < _LOOK_SECONDS:
            return
        self._looked_at, now = time.monotonic(), db_clock.now()
        for output in self._take(self._free(outputs_due(now).filter(which), now), now):
            steps = OutputWorker(output, self._token).run()
            self._rounds[Output, output.pk] = _Round(steps, time.monotonic())
        chosen = embeddings_due(now).filter(output__in=Output.objects.filter(which))
        for row in self._take(_one_of_each_model(self._free(chosen, now), now), now):
            steps = EmbeddingWorker(row, self._token).run()
            self._rounds[Embedding, row.pk] = _Round(steps, time.monotonic())

    def _free(self, due: QuerySet[leases.L], now: datetime) -> list[leases.L]:
        rows = due.exclude(id__among=self._leased(due.model))
        return [row for row in rows if leases.is_free(row, now)]

    def _take(self, rows: list[leases.L], now: datetime) -> list[leases.L]:
        return (
            leases.take(type(rows[0]), [row.pk for row in rows], self._token, now) if rows else []
        )

    @property
    def is_at_work(self) -> bool:
        return bool(self._rounds)

    def serves(self, rows: QuerySet[leases.L]) -> bool:
        """Whether a worker is at work for one of these outputs or embeddings."""
        leased = self._leased(rows.model)
        return bool(leased) and rows.filter(id__among=leased).exists()

    def has_round_from_before(self, moment: float) -> bool:
        return any(one.began_at < moment for one in self._rounds.values())

    def step(self, patience: float) -> bool:
        """Advances each worker whose request ends within `patience` seconds. False if none does."""
        if not self._rounds:
            return False
        if time.monotonic() - self._renewed_at > _RENEW_SECONDS:
            self._renewed_at = time.monotonic()
            for model in self._leased_models:
                leases.renew(model, self._leased(model), self._token, db_clock.now())
        awaited = [one.awaited for one in self._rounds.values() if one.awaited]
        if len(awaited) == len(self._rounds):
            concurrent.futures.wait(awaited, patience, concurrent.futures.FIRST_COMPLETED)
        ready = {row: r for row, r in self._rounds.items() if r.awaited is None or r.awaited.done()}
        for (model, pk), one in ready.items():
            one.awaited = next(one.steps, None)
            if one.awaited is None:
                del self._rounds[model, pk]
                leases.release(model, [pk], self._token)
        return bool(ready)


def _one_of_each_model(free: list[Embedding], now: datetime) -> list[Embedding]:
    """Outputs that share a model take turns by lot, so that they do not embed the same texts."""
    busy = set(leases.held(Embedding, now).values_list("model", flat=True)) if free else set()
    drawn = {row.model: row for row in random.sample(free, len(free)) if row.model not in busy}
    return list(drawn.values())


def outputs_due(now: datetime) -> QuerySet[Output]:
    """The outputs that have work, except those that are waiting to retry after a failure."""
    backlog = Exists(Delivery.objects.filter(output=OuterRef("pk"), pending=True))
    audit = Exists(Audit.objects.filter(output=OuterRef("pk")).exclude(phase=AuditPhase.ENDED))
    timed = Q(spot_check_at__lte=now) | Q(audit_at__lte=now)
    has_work = backlog | audit | timed | Q(deleting=True) | Q(failures__gt=0)
    return Output.objects.filter(has_work, Q(retry_at=None) | Q(retry_at__lte=now))


def embeddings_due(now: datetime) -> QuerySet[Embedding]:
    """The same for the outputs' embedding models."""
    awaited = Exists(Delivery.objects.filter(output=OuterRef("output"), awaits_vectors=True))
    is_due = Q(retry_at=None) | Q(retry_at__lte=now)
    return Embedding.objects.filter(awaited | Q(failures__gt=0), is_due)
