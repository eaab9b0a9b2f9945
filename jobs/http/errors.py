"""Network errors, as sentences that name the cause."""

import errno
import ssl
from dataclasses import replace

import aiohttp
from aiohttp.http_exceptions import HttpProcessingError

from jobs.http.codings import Undecodable
from jobs.policy.common.text import one_line
from jobs.policy.content.results import Breakdown, ErrorCause, Failed

NETWORK_ERRORS = (aiohttp.ClientError, HttpProcessingError, OSError, ValueError, Undecodable)


class GuardRefusal(OSError):
    """The address guard forbids a connection. `reason` names the IP address and says why.

    Every instance has the same text. When a name has several IP addresses and all fail, aiohttp
    passes on one of their errors only if all texts are equal, and otherwise a plain OSError.
    """

    def __init__(self, reason: str) -> None:
        super().__init__(errno.EACCES, "Refused by the address guard")
        self.reason = reason


def broken(reason: str, breakdown: Breakdown = Breakdown.CONNECTION) -> Failed:
    return Failed(reason, of_host=True, breakdown=breakdown)


def _untrusted(origin: str, why: str) -> Failed:
    failure = broken(f"The certificate of {origin} is not trusted: {why}.")
    return replace(failure, final=True, hopeless=True, cause=ErrorCause.UNTRUSTED_CERTIFICATE)


def _lacks_client_certificate(error: BaseException | None) -> bool:
    """aiohttp raises an error of its own from OpenSSL's, which has the code of the TLS alert."""
    if isinstance(error, ssl.SSLError):
        return getattr(error, "reason", None) == "TLSV13_ALERT_CERTIFICATE_REQUIRED"
    return error is not None and _lacks_client_certificate(error.__cause__)


def failure_of(error: Exception, origin: str) -> Failed:
    detail = one_line(str(error))
    if isinstance(error, Undecodable):
        return Failed(detail)
    underlying = error.__cause__ if isinstance(error, aiohttp.ClientConnectorError) else error
    if isinstance(underlying, GuardRefusal):
        reason = f"{underlying.strerror}: {underlying.reason}"
        return Failed(reason, final=True, of_host=True, hopeless=True, cause=ErrorCause.GUARDED)
    if isinstance(error, aiohttp.ClientConnectorCertificateError):
        cause = error.certificate_error
        why = cause.verify_message if isinstance(cause, ssl.SSLCertVerificationError) else cause
        return _untrusted(origin, one_line(str(why)).rstrip("."))
    if isinstance(error, aiohttp.ServerFingerprintMismatch):
        return _untrusted(origin, "it is not the one that you chose")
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
    if _lacks_client_certificate(error):
        return broken(f"{origin} asks for a client certificate.")
    if isinstance(error, aiohttp.ClientPayloadError):
        return broken("The body broke off.")
    if isinstance(error, aiohttp.ClientConnectionError | OSError):
        return broken(f"{origin} closed the connection without a whole answer.", Breakdown.HANG_UP)
    if isinstance(error, ValueError):
        return Failed(f"The address cannot be requested: {detail[:200]}.", final=True)
    if isinstance(error, aiohttp.ClientResponseError | HttpProcessingError):
        detail = one_line(error.message)
    return Failed(f"The answer is not valid HTTP: {detail[:200]}.")
