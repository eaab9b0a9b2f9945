"""One logged-in connection to a file server. Every call blocks, and one thread uses it at a time.

It uses the messages of smbprotocol, and not its `smbclient`, which follows links and DFS referrals
to other servers with the password.
"""

import socket
import struct
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

from smbprotocol import open as messages
from smbprotocol.connection import Connection
from smbprotocol.exceptions import SMBAuthenticationError, SMBException, SMBResponseException
from smbprotocol.header import Commands, NtStatus, Smb2Flags
from smbprotocol.session import Session
from smbprotocol.tree import TreeConnect

from jobs.policy.addresses.ip_guard import refusal

Names = Sequence[str]
"""The path below a share."""

# The file that the first message of a compound request has opened.
JUST_OPENED = b"\xff" * 16
ONE_CREDIT = 65_536  # bytes

_CONNECT_SECONDS = 15
_CREDITS = 128
_LARGEST_READ = 16 * ONE_CREDIT


class Unreachable(Exception):
    """There is no usable connection to the server. The message is a sentence."""


class Account(NamedTuple):
    user: str
    password: str
    protocol: str


class _SignedConnection(Connection):
    def verify_signature(self, header: Any, session_id: int, force: bool = False) -> None:
        """It is called for each answer that is not encrypted. smbprotocol accepts unsigned ones."""
        is_exempt = (
            header["command"].get_value() in (Commands.SMB2_NEGOTIATE, Commands.SMB2_SESSION_SETUP)
            or header["status"].get_value() == NtStatus.STATUS_PENDING
        )
        if not (is_exempt or header["flags"].has_flag(Smb2Flags.SMB2_FLAGS_SIGNED)):
            raise SMBException("The server sent an answer that is not signed.")
        super().verify_signature(header, session_id, force)


class ServerConnection:
    def __init__(self, host: str, port: int) -> None:
        self.host, self.port = host, port
        self._connection: Any = None
        self._session: Any = None
        self._trees: dict[str, Any] = {}

    @property
    def is_logged_in(self) -> bool:
        return self._session is not None and self._connection.transport.connected

    def connect(self) -> None:
        """Raises Unreachable."""
        self.close()
        try:
            found = socket.getaddrinfo(self.host, self.port, type=socket.SOCK_STREAM)
        except (OSError, UnicodeError):
            raise Unreachable(f"The name {self.host} is not found in DNS.") from None
        problem = ""
        for ip in dict.fromkeys(str(address[0]) for *_, address in found):
            if problem := refusal(ip, named=True, allowed=()):
                continue
            self._connection = _SignedConnection(uuid.uuid4(), ip, self.port, require_signing=True)
            try:
                self._connection.connect(timeout=_CONNECT_SECONDS)
                return
            except (ValueError, OSError, SMBException) as error:
                self.close()
                problem = f"{self.host} does not answer in SMB 2 or 3 on port {self.port}."
                if isinstance(cause := error.__cause__, OSError):
                    why = cause.strerror or "No answer"
                    problem = f"{self.host} cannot be reached on port {self.port}: {why}."
        raise Unreachable(problem)

    def log_in(self, account: Account) -> bool:
        """False if the server lets the account in only as a guest, whose answers are not signed."""
        session = Session(
            self._connection,
            account.user,
            account.password,
            require_encryption=bool(self._connection.supports_encryption),
            hostname_override=self.host,
            auth_protocol=account.protocol,
        )
        try:
            session.connect()
        except SMBException:
            if session.session_id is None:
                return False
            raise
        except Exception as error:
            if not hasattr(error, "err_code"):
                raise
            # The optional krb5 package could get no ticket, and smbprotocol lets its error through.
            raise SMBAuthenticationError(str(error)) from error
        self._connection.echo(session.session_id, credit_request=_CREDITS)
        self._session = session
        return True

    def close(self) -> None:
        """Any thread may call it, which ends a call that hangs. The server closes what is open."""
        self._session, self._trees = None, {}
        if self._connection and self._connection.transport:
            with suppress(OSError):
                self._connection.disconnect(close=False)

    def attach(self, share: str) -> None:
        if share not in self._trees:
            tree = TreeConnect(self._session, f"\\\\{self.host}\\{share}")
            tree.connect()
            tree.is_dfs_share = False  # so that paths are the share's own
            self._trees[share] = tree

    @property
    def credits(self) -> int:
        """How many small messages may be under way."""
        window = self._connection.sequence_window
        return int(window["high"] - window["low"])

    def send(self, share: str, *compound: Any) -> list[Any]:
        """Sends messages that concern one file, and gives a request to `receive` for each."""
        self.attach(share)
        ids = self._session.session_id, self._trees[share].tree_connect_id
        return self._connection.send_compound(compound, *ids, related=True)

    def receive(self, requests: Sequence[Any]) -> list[bytes] | SMBResponseException:
        """The bodies of the answers, or the first error among them."""
        bodies, errors = [], []
        for request in requests:
            try:
                answer = self._connection.receive(request, resolve_symlinks=False)
                bodies.append(answer["data"].get_value())
            except SMBResponseException as error:
                errors.append(error)
        return errors[0] if errors else bodies

    def ask(self, share: str, *compound: Any) -> list[bytes]:
        if isinstance(answers := self.receive(self.send(share, *compound)), Exception):
            raise answers
        return answers

    @contextmanager
    def closing(self, share: str, handle: bytes) -> Iterator[None]:
        try:
            yield
        finally:
            with suppress(SMBException, OSError):
                if self.is_logged_in:
                    self.ask(share, close_message(handle))

    def open(self, share: str, path: Names, access: int, options: int = 0) -> bytes:
        """Gives the handle."""
        return self.ask(share, open_message(path, access, options))[0][64:80]

    def read(self, share: str, handle: bytes, offset: int, most: int) -> bytes:
        credits = self.credits if self._connection.supports_multi_credit else 1
        length = min(most, _LARGEST_READ, self._connection.max_read_size, credits * ONE_CREDIT)
        message = _filled(messages.SMB2ReadRequest, file_id=handle, offset=offset, length=length)
        (body,) = self.ask(share, message)
        start, length = struct.unpack_from("<2xBxI", body)
        return body[start - 64 :][:length]

    def write_to_pipe(self, handle: bytes, data: bytes) -> None:
        self.ask("IPC$", _filled(messages.SMB2WriteRequest, file_id=handle, buffer=data))


def _filled(kind: Any, **fields: Any) -> Any:
    message = kind()
    for name, value in fields.items():
        message[name] = value
    return message


def open_message(path: Names, access: int, options: int = 0) -> Any:
    """It asks for no oplock, and lets others read, write and delete the file meanwhile."""
    sharing = messages.ShareAccess
    return _filled(
        messages.SMB2CreateRequest,
        impersonation_level=messages.ImpersonationLevel.Impersonation,
        desired_access=access,
        share_access=sharing.FILE_SHARE_READ | sharing.FILE_SHARE_WRITE | sharing.FILE_SHARE_DELETE,
        create_disposition=messages.CreateDisposition.FILE_OPEN,
        create_options=options,
        buffer_path="\\".join(path).encode("utf-16-le", "surrogatepass") or b"\0\0",
    )


def close_message(handle: bytes) -> Any:
    return _filled(messages.SMB2CloseRequest, file_id=handle)


def file_query(handle: bytes, information_class: int) -> Any:
    return _filled(
        messages.SMB2QueryInfoRequest,
        file_id=handle,
        info_type=messages.InfoType.SMB2_0_INFO_FILE,
        file_info_class=information_class,
        output_buffer_length=ONE_CREDIT,
    )


def descriptor_query(handle: bytes) -> Any:
    parts = messages.InfoAdditionalInformation
    return _filled(
        messages.SMB2QueryInfoRequest,
        file_id=handle,
        info_type=messages.InfoType.SMB2_0_INFO_SECURITY,
        additional_information=parts.OWNER_SECURTIY_INFORMATION
        | parts.GROUP_SECURITY_INFORMATION
        | parts.DACL_SECURITY_INFORMATION,
        output_buffer_length=ONE_CREDIT,
    )


def folder_query(handle: bytes, information_class: int) -> Any:
    return _filled(
        messages.SMB2QueryDirectoryRequest,
        file_id=handle,
        file_information_class=information_class,
        output_buffer_length=ONE_CREDIT,
        buffer="*".encode("utf-16-le"),
    )


def file_change(handle: bytes, information_class: int, information: bytes) -> Any:
    return _filled(
        messages.SMB2SetInfoRequest,
        file_id=handle,
        info_type=messages.InfoType.SMB2_0_INFO_FILE,
        file_info_class=information_class,
        buffer=information,
    )


def output_of(body: bytes) -> bytes:
    """What the answer to a query holds. Its offset counts from the start of the 64-byte header."""
    start, length = struct.unpack_from("<2xHI", body)
    return body[start - 64 :][:length]
