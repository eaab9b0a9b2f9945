"""What happened, for the log. docs/monitoring.md lists the events and their fields."""

import logging
from functools import partial

from django.db import transaction

logger = logging.getLogger("crawladmin")


def tell(event: str, text: str, level: int = logging.INFO, **fields: object) -> None:
    """Once it is committed, since a preview makes its edit and takes it back."""
    extra = {"fields": {"event": event, **fields}}
    transaction.on_commit(partial(logger.log, level, "%s", text, extra=extra))
