"""A source's connections to its servers, each lent to one fetch at a time."""

import asyncio
import threading
from collections import defaultdict
from collections.abc import Callable
from typing import TypeVar

from smbprotocol.exceptions import SMBAuthenticationError, SMBException, SMBResponseException

from jobs.connectors.folder import threads
from jobs.connectors.smb import failures
from jobs.connectors.smb.addresses import ShareLocation
from jobs.connectors.smb.connection import Account, ServerConnection, Unreachable
from jobs.connectors.smb.failures import FetchEnded
from jobs.policy.common.masking import without_secrets
from jobs.policy.content.results import Breakdown, Failed

T = TypeVar("T")


class ConnectionPool:
    def __init__(self, account: Account) -> None:
        self._account = account
        self._idle: dict[tuple[str, int], list[ServerConnection]] = defaultdict(list)
        # Logins take turns, and none follows one that was refused, so no account gets locked.
        self._logging_in = threading.Lock()
        self._refusal: Failed | None = None

    async def run(self, where: ShareLocation, call: Callable[[ServerConnection], T]) -> T:
        """Makes the call in a thread, on a connection to the share. Raises FetchEnded."""
        idle = self._idle[where.host, where.port]
        server = idle.pop() if idle else ServerConnection(where.host, where.port)
        try:
            return await asyncio.wrap_future(threads.submit(lambda: self._run(server, where, call)))
        except asyncio.CancelledError:
            threads.submit(server.close)  # which also ends the call
            server = ServerConnection(where.host, where.port)
            raise
        finally:
            idle.append(server)

    async def close(self) -> None:
        closing = [threads.submit(one.close) for idle in self._idle.values() for one in idle]
        await asyncio.gather(*map(asyncio.wrap_future, closing))

    def _run(
        self, server: ServerConnection, where: ShareLocation, call: Callable[[ServerConnection], T]
    ) -> T:
        try:
            if not server.is_logged_in:
                self._log_in(server)
            try:
                server.attach(where.share)
            except SMBResponseException as error:
                server.close()
                raise FetchEnded(failures.of_share(error, where.host, where.share)) from None
            return call(server)
        except SMBResponseException as error:
            if error.status in failures.SESSION_IS_LOST:
                server.close()
            raise FetchEnded(failures.of_file(error)) from None
        except Unreachable as error:
            failure = Failed(str(error), of_host=True, breakdown=Breakdown.CONNECTION)
            raise FetchEnded(failure) from None
        except (SMBException, OSError) as error:
            server.close()
            said = without_secrets(str(error), [self._account.password]).rstrip(".")
            reason = f"The connection to {where.host} broke: {said}."
            raise FetchEnded(Failed(reason, of_host=True, breakdown=Breakdown.CONNECTION)) from None

    def _log_in(self, server: ServerConnection) -> None:
        server.connect()
        with self._logging_in:
            if not (failure := self._refusal or self._try_login(server)):
                return
            self._refusal = failure if failure.refused else None
        server.close()
        raise FetchEnded(failure)

    def _try_login(self, server: ServerConnection) -> Failed | None:
        user = self._account.user
        try:
            if server.log_in(self._account):
                return None
        except (SMBResponseException, SMBAuthenticationError) as error:
            return failures.of_login(error, server.host, user, self._account.password)
        return failures.refused_login(server.host, user, "it takes the account for a guest")
