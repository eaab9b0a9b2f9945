"""A store's error answers, as sentences that name the cause."""

from http import HTTPStatus
from typing import NamedTuple

from jobs.connectors.base import Failed
from jobs.connectors.s3.keys import AccessKeys
from jobs.connectors.s3.xml_answers import is_named, root_of, text_in
from jobs.http.messages import Response
from jobs.http.statuses import REDIRECTS, status_of
from jobs.policy.common.text import one_line

ACCESS_DENIED, WRONG_SIGNATURE = "AccessDenied", "SignatureDoesNotMatch"
THROTTLED = (HTTPStatus.TOO_MANY_REQUESTS, HTTPStatus.SERVICE_UNAVAILABLE)

_LONGEST_QUOTE = 200
_EXPIRED = ("ExpiredToken", "TokenRefreshRequired")
_OF_THE_KEYS = {
    "InvalidAccessKeyId": "The store does not know the access key",
    WRONG_SIGNATURE: "The secret key is wrong: the store did not accept the signature",
    "InvalidToken": "The store did not accept the session token",
    "InvalidTokenId": "The store did not accept the session token",
    **dict.fromkeys(_EXPIRED, "The keys have expired"),
}
_LASTING = {
    "NoSuchBucket": "The store has no bucket of this name",
    "RequestTimeTooSkewed": "This machine’s clock differs too much from the store’s",
    "AuthorizationHeaderMalformed": "The store expects another region, or other keys",
    "PermanentRedirect": "The bucket is in another region, or at another endpoint",
}


class StoreError(NamedTuple):
    """`code` is S3's name for the error, or "" if the answer is not one of S3's."""

    status: int
    code: str
    failure: Failed

    @property
    def blames_the_keys(self) -> bool:
        return self.code in _OF_THE_KEYS


def error_in(response: Response, keys: AccessKeys) -> StoreError:
    root, code, message = root_of(response.body), "", ""
    if is_named(root, "Error"):
        code, message = text_in(root, "Code").strip(), text_in(root, "Message")
    return StoreError(response.status, code, _failure(response, code, message, keys))


def _failure(response: Response, code: str, message: str, keys: AccessKeys) -> Failed:
    if code in _EXPIRED and keys.are_the_machines:
        told = f"This machine’s AWS credentials have expired, and it has no newer ones ({code})."
        return Failed(told, of_host=True)
    if code in _OF_THE_KEYS:
        whose = " The source uses this machine’s credentials." if keys.are_the_machines else ""
        return Failed(f"{_OF_THE_KEYS[code]} ({code}).{whose}", final=True, refused=True)
    if code in _LASTING:
        return Failed(f"{_LASTING[code]} ({code}).", final=True, of_host=True)
    if code == ACCESS_DENIED:
        who = "The keys may not list this folder" if keys.access else "Listing it needs keys"
        return Failed(f"{who} ({code}).", final=True)
    answered = f"answered {status_of(response)}"
    if response.status in THROTTLED:
        return Failed(f"The store asks for fewer requests: it {answered}.", of_host=True)
    if response.status in REDIRECTS:
        told = f"The store {answered}, and redirects are not followed. Check the endpoint."
        return Failed(told, final=True)
    if response.status == HTTPStatus.PROXY_AUTHENTICATION_REQUIRED:
        return Failed(f"The proxy {answered}.", final=True, of_host=True)
    is_down = response.status >= HTTPStatus.INTERNAL_SERVER_ERROR
    if not code:
        hint = "" if is_down else " That is no answer of S3, so check the endpoint."
        return Failed(f"The server {answered}.{hint}", of_host=is_down)
    said = one_line(keys.masked(f"{code}: {message}"[: 10 * _LONGEST_QUOTE]))[:_LONGEST_QUOTE]
    return Failed(f"The store {answered} ({said.rstrip('.: ')}).", of_host=is_down)
