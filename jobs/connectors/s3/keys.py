"""The keys that requests are signed with: the source's own, the machine's, or none."""

import asyncio
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from jobs.blocking import in_a_thread
from jobs.connectors.base import Failed, without_secrets

# botocore renews keys ten minutes or more before they expire, but only when it is asked for them.
_ASK_AGAIN_SECONDS = 60


@dataclass(frozen=True)
class AccessKeys:
    """With no `access` key, requests are anonymous."""

    access: str
    secret: str = field(repr=False)
    token: str = field(repr=False)
    are_the_machines: bool = False

    def signed(
        self, method: str, url: str, headers: Mapping[str, str], region: str
    ) -> Mapping[str, str]:
        """The headers, with those of the signature added."""
        if not self.access:
            return headers
        # Imported here, since botocore is slow to import and a public bucket does without it.
        from botocore.auth import S3SigV4Auth
        from botocore.awsrequest import AWSRequest
        from botocore.credentials import Credentials

        request = AWSRequest(method, url, headers)
        credentials = Credentials(self.access, self.secret, self.token or None)
        S3SigV4Auth(credentials, "s3", region).add_auth(request)
        return dict(request.headers)

    def masked(self, text: str) -> str:
        return without_secrets(text, filter(None, (self.secret, self.token)))


class KeySupply:
    def __init__(self, values: Mapping[str, Any]) -> None:
        own = AccessKeys(
            values["access_key"], values["secret_key"] or "", values["session_token"] or ""
        )
        self._own = None if values["machine_credentials"] else own
        self._borrowed: AccessKeys | Failed | None = None
        self._asked_at = 0.0
        self._lock = asyncio.Lock()

    async def current(self) -> AccessKeys | Failed:
        if self._own:
            return self._own
        async with self._lock:
            if not self._borrowed or time.monotonic() > self._asked_at + _ASK_AGAIN_SECONDS:
                self._borrowed = await in_a_thread(_of_the_machine)
                self._asked_at = time.monotonic()
            return self._borrowed

    def forget(self, refused: AccessKeys) -> None:
        """botocore reads a file's keys only once, so renewed ones need a new session."""
        if refused is self._borrowed:
            self._borrowed = None
            machine_session.cache_clear()


@cache
def machine_session() -> Any:
    """It outlives a connector, so that a role is not assumed again in every turn."""
    from botocore.session import Session

    return Session()


def _of_the_machine() -> AccessKeys | Failed:
    """It may block. No failure pauses the job, since the machine may get keys at any moment."""
    try:
        found = machine_session().get_credentials()
        keys = found and found.get_frozen_credentials()
    except Exception as error:  # its text may quote a file or a program that holds the keys
        machine_session.cache_clear()
        told = f"This machine’s AWS credentials could not be read ({type(error).__name__})."
        return Failed(told, of_host=True)
    if not (keys and keys.access_key):
        machine_session.cache_clear()
        told = "This machine has no AWS credentials: no variables, no profile and no role."
        return Failed(told, of_host=True)
    return AccessKeys(keys.access_key, keys.secret_key, keys.token or "", are_the_machines=True)
