"""Network errors, as sentences that name the cause."""

import errno
import ssl
from dataclasses import replace

import aiohttp
from aiohttp.http_exceptions import HttpProcessingError

from jobs.http.codings import Undecodable
from jobs.policy.common.text import one_line
from jobs.policy.content.results import Breakdown, Failed

REFUSED = "Refused by the address guard: "
NETWORK_ERRORS = (aiohttp.ClientError, HttpProcessingError, OSError, ValueError, Undecodable)


def broken(reason: str, breakdown: Breakdown = Breakdown.CONNECTION) -> Failed:
    return Failed(reason, of_host=True, breakdown=breakdown)


def failure_of(error: Exception, origin: str) -> Failed:
    detail = one_line(str(error))
    if isinstance(error, Undecodable):
        return Failed(detail)
    if REFUSED in detail:
        reason = detail[detail.index(REFUSED) :].split(", [Errno")[0]
        return Failed(reason, final=True, of_host=True, hopeless=True)
    if isinstance(error, aiohttp.ClientConnectorCertificateError):
        cause = error.certificate_error
        why = cause.verify_message if isinstance(cause, ssl.SSLCertVerificationError) else cause
        reason = f"The certificate of {origin} is not trusted: {one_line(str(why)).rstrip('.')}."
        return replace(broken(reason), final=True, hopeless=True)
    if isinstance(error, aiohttp.ServerFingerprintMismatch):
        reason = f"The certificate of {origin} is not trusted: it is not the one that you chose."
        return replace(broken(reason), final=True, hopeless=True)
    if isinstance(error, aiohttp.ClientProxyConnectionError):
        return broken(f"The proxy {error.host}:{error.port} is unreachable.")
    # The error's text may hold the proxy's password.
    if isinstance(error, aiohttp.ClientHttpProxyError):
        failure = broken(f"The proxy answered {error.status} to a request for {origin}.")
        return replace(failure, refused=error.status == 407)
    if isinstance(error, aiohttp.ClientSSLError):
        return broken(
            f"No secure connection to {origin} could be made. Does it only speak http://?"
        )
    if isinstance(error, aiohttp.ClientConnectorDNSError):
        return broken(f"The name {error.host} could not be found in DNS.", Breakdown.DNS)
    if isinstance(error, aiohttp.ClientConnectorError):
        said = "it refused the connection" if error.errno == errno.ECONNREFUSED else error.strerror
        hint = " Does it only speak http://?" if error.port == 443 else ""
        return broken(f"{origin} is unreachable: {said or detail}.{hint}")
    if "CERTIFICATE_REQUIRED" in detail:
        return broken(f"{origin} asks for a client certificate.")
    if isinstance(error, aiohttp.ClientPayloadError):
        return broken("The body broke off.")
    if isinstance(error, aiohttp.ClientConnectionError | OSError):
        return broken(f"{origin} closed the connection without a whole answer.", Breakdown.HANG_UP)
    if isinstance(error, ValueError):
        return Failed(f"The address cannot be requested: {detail[:200]}.", final=True)
    detail = one_line(error.message) if isinstance(error, aiohttp.ClientResponseError) else detail
    return Failed(f"The answer is not valid HTTP: {detail[:200]}.")
