"""Django's PostgreSQL backend, on which a frozen process cannot keep its locks."""

from typing import Any

from django.conf import settings
from django.db.backends.postgresql import base

# A crawl's tables outgrow their statistics within seconds, and the planner then reads all links to
# find a batch's. What a transaction asks has an index.
_BY_INDEX = "SET LOCAL enable_seqscan = off; SET LOCAL enable_mergejoin = off; SET LOCAL jit = off"


class DatabaseWrapper(base.DatabaseWrapper):
    def set_autocommit(self, autocommit: bool, *args: Any, **kwargs: Any) -> None:
        """These are set for each transaction, since PgBouncer keeps nothing of a session."""
        super().set_autocommit(autocommit, *args, **kwargs)
        if autocommit:
            return
        patience = round(1000 * settings.TRANSACTION_IDLE_SECONDS)
        try:
            with self.wrap_database_errors:
                self.connection.execute(
                    f"SET LOCAL idle_in_transaction_session_timeout = {patience}; "
                    f"SET LOCAL tcp_user_timeout = {patience}; {_BY_INDEX}"
                )
        except BaseException:
            self.close()  # or it would stay outside autocommit, with no block to end that
            raise
