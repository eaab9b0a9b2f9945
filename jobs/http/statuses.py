"""What the status of a response means, and where a redirect leads."""

from http import HTTPStatus
from urllib.parse import quote

from jobs.http.messages import Response
from jobs.policy.addresses.urls import resolve
from jobs.policy.common.limits import Limits, variable
from jobs.policy.content.results import (
    Failed,
)

REDIRECTS = (301, 302, 303, 307, 308)
BUSY = (429, 502, 503, 504)
_ASCII = "".join(map(chr, range(128)))


def redirect_target(address: str, response: Response, limits: Limits) -> str | Failed:
    # Bytes that are not UTF-8 arrive as surrogates, and must go back out as the same bytes.
    location = quote(response.headers.get("Location", ""), safe=_ASCII, errors="surrogateescape")
    target = resolve(address, location) if location else None
    if target is None:
        return Failed(f"The server answered {status_of(response)} without a web address to go to.")
    if len(target) > limits.address_length:
        return Failed(
            f"It redirects to an address longer than {limits.address_length:,} characters "
            f"({variable('address_length')}).",
            final=True,
        )
    return target


def status_of(response: Response) -> str:
    try:
        return f"{response.status} {HTTPStatus(response.status).phrase}"
    except ValueError:
        return str(response.status)
