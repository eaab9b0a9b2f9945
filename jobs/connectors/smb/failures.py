"""What the status of a file server's answer means for a crawl."""

from smbprotocol.exceptions import SMBAuthenticationError, SMBResponseException

from jobs.policy.common.masking import without_secrets
from jobs.policy.content.results import Absent, Answer, ErrorCause, Failed, Missing

ACCESS_DENIED = 0xC000_0022
# USER_SESSION_DELETED, NETWORK_SESSION_EXPIRED, NETWORK_NAME_DELETED
SESSION_IS_LOST = (0xC000_0203, 0xC000_035C, 0xC000_00C9)

_BAD_NETWORK_NAME = 0xC000_00CC
_WRONG = "the user name or the password is wrong"
_MAY_NOT_LOG_IN = "the account may not log in to this server"
_REFUSED_LOGINS = {
    0xC000_006D: _WRONG,
    0xC000_006A: _WRONG,
    0xC000_0064: _WRONG,
    0xC000_0225: _WRONG,  # NOT_FOUND, which Samba gives for a name with an @
    0xC000_0071: "the password has expired",
    0xC000_0224: "the password must be changed",
    0xC000_0072: "the account is disabled",
    0xC000_0193: "the account has expired",
    0xC000_0234: "the account is locked",
    0xC000_006F: "the account may not log in at this hour",
    0xC000_006E: _MAY_NOT_LOG_IN,
    0xC000_0070: _MAY_NOT_LOG_IN,
    0xC000_015B: _MAY_NOT_LOG_IN,
    ACCESS_DENIED: _MAY_NOT_LOG_IN,
    0xC000_0418: "NTLM is switched off there, so choose Kerberos",
}
# NO_LOGON_SERVERS, NETLOGON_NOT_STARTED, DOMAIN_CONTROLLER_NOT_FOUND, CANT_ACCESS_DOMAIN_INFO,
# TRUSTED_DOMAIN_FAILURE, TRUSTED_RELATIONSHIP_FAILURE, INSUFFICIENT_RESOURCES,
# INSUFF_SERVER_RESOURCES, REQUEST_NOT_ACCEPTED, SHARING_PAUSED, IO_TIMEOUT
_LOGS_NOBODY_IN = (
    *(0xC000_005E, 0xC000_0192, 0xC000_0233, 0xC000_00DA, 0xC000_018C, 0xC000_018D),
    *(0xC000_009A, 0xC000_0205, 0xC000_00D0, 0xC000_00CF, 0xC000_00B5),
)
# KRB5_KDC_UNREACH and KRB5_REALM_CANT_RESOLVE
_NO_KERBEROS_SERVER = (-1765328228, -1765328164)

# NO_SUCH_FILE, OBJECT_NAME_NOT_FOUND, OBJECT_PATH_NOT_FOUND, DELETE_PENDING, NOT_A_DIRECTORY,
# FILE_IS_A_DIRECTORY
_NOT_THERE = (0xC000_000F, 0xC000_0034, 0xC000_003A, 0xC000_0056, 0xC000_0103, 0xC000_00BA)
_LOCKED = (0xC000_0043, 0xC000_0054)  # SHARING_VIOLATION, FILE_LOCK_CONFLICT
_LINKS = (0x8000_002D, 0xC000_0257)  # STOPPED_ON_SYMLINK, PATH_NOT_COVERED

A_LINK = Absent(
    Answer.DISALLOWED,
    "It is a symbolic link, a junction or a DFS link, and those are not followed. "
    "Give its target as a start address.",
)


class FetchEnded(Exception):
    """Ends a fetch with this result."""

    def __init__(self, result: Absent | Failed | Missing) -> None:
        super().__init__(result.reason)
        self.result = result


def status_name(error: SMBResponseException) -> str:
    name = str(error.header["status"]).rpartition(" ")[2]
    return name if name.startswith("STATUS_") else f"the status {error.status:#x}"


def refused_login(host: str, user: str, why: str) -> Failed:
    reason = f"{host} refused the login of {user}: {why}."
    return Failed(reason, final=True, refused=True, cause=ErrorCause.LOGIN)


def of_login(
    error: SMBResponseException | SMBAuthenticationError, host: str, user: str, password: str
) -> Failed:
    """An unknown error counts as a refusal, since another try might lock the account."""
    if isinstance(error, SMBResponseException):
        if error.status in _LOGS_NOBODY_IN:
            return Failed(f"{host} cannot log anyone in: {status_name(error)}.", of_host=True)
        return refused_login(host, user, _REFUSED_LOGINS.get(error.status) or status_name(error))
    cause = getattr(error.__cause__, "base_error", None) or error.__cause__
    code = getattr(cause, "err_code", None) or getattr(cause, "min_code", 0) - 2**32
    if code in _NO_KERBEROS_SERVER:
        return Failed(f"No Kerberos server can be reached for {user}.", of_host=True)
    said = without_secrets(str(cause), [password])
    return refused_login(host, user, said.removesuffix(f" {code}").rstrip("."))


def of_share(error: SMBResponseException, host: str, share: str) -> Failed:
    """A share that refuses everything says nothing about a document, so none is withheld."""
    if error.status == _BAD_NETWORK_NAME:
        return Failed(f"{host} has no share “{share}”.", final=True)
    if error.status == ACCESS_DENIED:
        told = f"The share “{share}” refuses the account. Give it Read in the share’s permissions."
        return Failed(told, final=True)
    return Failed(f"The share “{share}” cannot be used: {status_name(error)}.", of_host=True)


def of_file(error: SMBResponseException) -> Absent | Failed | Missing:
    if error.status in _NOT_THERE:
        return Missing()
    if error.status in _LINKS:
        return A_LINK
    if error.status in _LOCKED:
        return Failed("Someone has it open, and has locked it.")
    is_lost = error.status in SESSION_IS_LOST
    return Failed(f"It cannot be read: {status_name(error)}.", of_host=is_lost)


def denied(is_alone: bool) -> Failed:
    """`is_alone`: the start folder above it still opens."""
    cause = ErrorCause.DENIED if is_alone else ErrorCause.LOGIN
    return Failed("The account may not read it: access is denied.", final=True, cause=cause)
