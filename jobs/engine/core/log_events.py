"""Structured log events. docs/monitoring.md lists the events and their fields."""

import logging
from functools import partial

from django.db import transaction

logger = logging.getLogger("crawladmin")


def tell(event: str, text: str, level: int = logging.INFO, **fields: object) -> None:
    """Logs the event on commit, so that a preview, which is rolled back, logs nothing."""
    extra = {"fields": {"event": event, **fields}}
    transaction.on_commit(partial(logger.log, level, "%s", text, extra=extra))
