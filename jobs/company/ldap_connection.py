"""A connection to a directory, over verified TLS only. Whatever goes wrong raises NoAnswer."""

import contextlib
import ssl
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import ldap3
from ldap3.core import results
from ldap3.core.exceptions import LDAPException, LDAPStartTLSError

from jobs.company.settings import DirectorySettings
from jobs.http.tls import trust_the_system
from jobs.policy.access.memberships import NoAnswer
from jobs.policy.addresses.ip_guard import refusal
from jobs.policy.common.text import one_line

WAIT_SECONDS = 5
PAGE_SIZE = 500
_PAGING = "1.2.840.113556.1.4.319"
# What ldap3 lets through when a server answers with something that is not LDAP.
_ERRORS = (LDAPException, OSError, ValueError, LookupError, TypeError)
_REFUSALS = (
    results.RESULT_INVALID_CREDENTIALS,
    results.RESULT_INAPPROPRIATE_AUTHENTICATION,
    results.RESULT_CONSTRAINT_VIOLATION,
    results.RESULT_UNWILLING_TO_PERFORM,
    results.RESULT_INVALID_DN_SYNTAX,
)


class LdapEntry(NamedTuple):
    dn: str
    attributes: dict[str, list[bytes]]

    def values(self, name: str) -> list[bytes]:
        return self.attributes.get(name.lower(), [])

    def texts(self, name: str) -> list[str]:
        return [value.decode(errors="replace") for value in self.values(name)]

    def text(self, name: str) -> str:
        return next(iter(self.texts(name)), "")

    def number(self, name: str) -> int | None:
        try:
            return int(self.text(name))
        except ValueError:
            return None


def equals(attribute: str, value: str | bytes) -> str:
    """A filter. Every byte is escaped, so that no value can be read as syntax."""
    raw = value.encode(errors="replace") if isinstance(value, str) else value
    return f"({attribute}=" + "".join(f"\\{byte:02x}" for byte in raw) + ")"


class _VerifiedTls(ldap3.Tls):
    """Lets OpenSSL check the name, and keeps the error, which ldap3 would reduce to a text."""

    def __init__(self, authority: str) -> None:
        super().__init__(validate=ssl.CERT_REQUIRED)
        self.failure: OSError | None = None
        self._context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        trust_the_system(self._context)
        if authority:
            self._context.load_verify_locations(cadata=authority)

    def wrap_socket(self, connection: Any, do_handshake: bool = True) -> None:
        try:
            name = connection.server.host
            connection.socket = self._context.wrap_socket(connection.socket, server_hostname=name)
        except OSError as error:
            self.failure = error
            raise


class _GuardedServer(ldap3.Server):
    def candidate_addresses(self) -> list[Any]:
        if not (candidates := super().candidate_addresses()):
            raise NoAnswer(f"The name {self.host} could not be found in DNS.")
        refusals = [refusal(candidate[4][0], True, ()) for candidate in candidates]
        if all(refusals):
            raise NoAnswer(refusals[0])
        return [one for one, refused in zip(candidates, refusals, strict=True) if not refused]


class LdapConnection:
    """To the first of the servers that answers. Nobody is bound yet."""

    def __init__(self, settings: DirectorySettings) -> None:
        problems = []
        for self.server in settings.servers:
            try:
                self._open(_VerifiedTls(settings.authority))
                return
            except NoAnswer as problem:
                problems.append(str(problem))
                self.close()
        raise NoAnswer(" ".join(problems))

    def _open(self, tls: _VerifiedTls) -> None:
        parts = urlsplit(self.server)
        is_ldaps = parts.scheme == "ldaps"
        host = f"[{parts.hostname}]" if ":" in (parts.hostname or "") else parts.hostname
        try:
            server = _GuardedServer(
                f"{host}:{parts.port or (636 if is_ldaps else 389)}",
                use_ssl=is_ldaps,
                tls=tls,
                get_info=ldap3.NONE,
                connect_timeout=WAIT_SECONDS,
                allowed_referral_hosts=[],
            )
            self._ldap = ldap3.Connection(
                server, auto_referrals=False, check_names=False, receive_timeout=WAIT_SECONDS
            )
            self._ldap.open(read_server_info=False)
            if not (is_ldaps or self._ldap.start_tls(read_server_info=False)):
                raise LDAPStartTLSError
        except _ERRORS as error:
            raise NoAnswer(self._why_not_open(tls.failure or error)) from None

    def _why_not_open(self, error: Exception) -> str:
        if isinstance(error, ssl.SSLCertVerificationError):
            why = one_line(error.verify_message).rstrip(".")
            return f"The certificate of {self.server} is not trusted: {why}."
        if isinstance(error, LDAPStartTLSError):
            return f"{self.server} does not offer StartTLS, and nothing is sent without TLS."
        if isinstance(error, ssl.SSLError | ConnectionResetError):
            return (
                f"No secure connection to {self.server} could be made. A port for StartTLS, such "
                "as 389, takes ldap://, and one for LDAPS takes ldaps://."
            )
        if isinstance(error, ConnectionRefusedError):
            return f"{self.server} is unreachable: it refused the connection."
        if isinstance(error, TimeoutError):
            return f"{self.server} did not answer in {WAIT_SECONDS} s."
        return f"{self.server} is unreachable: {one_line(str(error))[:200]}."

    def close(self) -> None:
        with contextlib.suppress(AttributeError, *_ERRORS):
            self._ldap.unbind()
        with contextlib.suppress(AttributeError, OSError):
            self._ldap.socket.close()

    @contextlib.contextmanager
    def _talking(self) -> Iterator[None]:
        try:
            yield
        except _ERRORS as error:
            raise NoAnswer(f"{self.server} broke off: {one_line(str(error))[:200]}.") from None

    def _refused(self, what: str) -> NoAnswer:
        result = self._ldap.result
        said = one_line(f"{result['description']} {result['message']}")[:200]
        return NoAnswer(f"{self.server} refused {what}: {said}.")

    def bind(self, user: str, password: str) -> bool:
        """Whether the password is right. A server would take an empty one as an anonymous bind."""
        if not user or not password or "\0" in password:
            return False
        self._ldap.authentication, self._ldap.user = ldap3.SIMPLE, user
        self._ldap.password = password.encode(errors="replace")
        with self._talking():
            if self._ldap.bind(read_server_info=False):
                return True
        if self._ldap.result["result"] in _REFUSALS:
            return False
        raise self._refused("to check a password")

    def read(self, dn: str, attributes: Sequence[str]) -> LdapEntry:
        found = self._page(dn, "(objectClass=*)", attributes, search_scope=ldap3.BASE)
        return found[0] if found else LdapEntry(dn, {})

    def search(self, base: str, condition: str, attributes: Sequence[str]) -> list[LdapEntry]:
        """All that match, page by page. A list that the server cuts short raises NoAnswer."""
        found, cookie = [], None
        while True:
            found += self._page(
                base, condition, attributes, paged_size=PAGE_SIZE, paged_cookie=cookie
            )
            paging = self._ldap.result.get("controls", {}).get(_PAGING)
            if not (cookie := paging and paging["value"]["cookie"]):
                return found

    def has_any(self, base: str, condition: str) -> bool:
        return bool(self._page(base, condition, [ldap3.NO_ATTRIBUTES], size_limit=1))

    def _page(
        self, base: str, condition: str, attributes: Sequence[str], **options: Any
    ) -> list[LdapEntry]:
        with self._talking():
            self._ldap.search(base, condition, attributes=list(attributes), **options)
        code = self._ldap.result["result"]
        if code in (results.RESULT_NO_SUCH_OBJECT, results.RESULT_REFERRAL):
            raise NoAnswer(f"{self.server} holds no “{base}”, or does not show it to this account.")
        if code and not (code == results.RESULT_SIZE_LIMIT_EXCEEDED and "size_limit" in options):
            raise self._refused(f"a search in “{base}”")
        return [
            LdapEntry(one["dn"], {k.lower(): v or [] for k, v in one["raw_attributes"].items()})
            for one in self._ldap.response
            if one["type"] == "searchResEntry"
        ]
