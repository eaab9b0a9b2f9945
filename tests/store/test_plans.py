"""SQLite has no statistics here, so a wrong choice of index shows on empty tables too."""

import pytest
from django.utils import timezone

from jobs.engine.delivery import dispatcher
from jobs.store import deliveries, frontier, link_reports, trimming

PLANS = [
    (lambda: deliveries.backlog(1), "outbox"),
    (lambda: deliveries.backlog(1).order_by("id"), "outbox"),
    (lambda: deliveries.backlog(1).values("id"), "outbox"),
    (lambda: dispatcher.outputs_due(timezone.now()), "outbox"),
    (lambda: deliveries.refused(1).order_by("id"), "set_aside"),
    (lambda: deliveries.refused(1).values("id"), "set_aside"),
    (lambda: link_reports.broken(1).order_by("id"), "document_by_state"),
    (lambda: frontier.due_documents(1), "frontier"),
    (lambda: frontier.rechecks(1), "rechecks"),
    (lambda: trimming.refused(1).values("key"), "refused"),
]


@pytest.mark.only_on("sqlite")  # PostgreSQL chooses by its statistics
@pytest.mark.parametrize(("rows", "index"), PLANS)
def test_a_few_rows_among_many_are_found_by_their_own_index(db, rows, index):
    assert f"INDEX {index} " in rows().explain()
