"""What a file server tells only through RPC: a share's ACL, its own groups, and its version.

Each function blocks, and raises `CallFailed`. The calls are those of MS-SRVS, MS-LSAD and MS-SAMR.
"""

from contextlib import suppress

from jobs.connectors.smb.connection import ServerConnection
from jobs.connectors.smb.rpc import CallFailed, Interface, NamedPipe, ndr_sid, ndr_text, pipe_to
from jobs.policy.access import security_descriptor
from jobs.policy.access.security_descriptor import Ace, SecurityDescriptor
from jobs.policy.access.windows import ADMINISTRATORS, ALL_RIGHTS, BUILTIN

_SERVER_SERVICE = Interface("srvsvc", "4b324fc8-1670-01d3-1278-5a47bf6ee188", 3)
_SHARE_GET_INFO, _SERVER_GET_INFO, _GET_FILE_SECURITY = 16, 21, 39
_WITH_ITS_ACL, _WITH_ITS_VERSION, _ITS_OWNER = 502, 101, 1
_ADMINISTRATIVE_SHARE = 0x8000_0000

_SECURITY_AUTHORITY = Interface("lsarpc", "12345778-1234-abcd-ef00-0123456789ab", 0)
_OPEN_POLICY, _QUERY_POLICY = 44, 7
_VIEW_LOCAL_INFORMATION = 0x1
_JOINED_DOMAIN, _OWN_DOMAIN = 3, 5

_ACCOUNT_MANAGER = Interface("samr", "12345778-1234-abcd-ef00-0123456789ac", 1)
_CONNECT, _OPEN_DOMAIN, _OPEN_ALIAS, _MEMBERS_OF_ALIAS = 57, 7, 27, 33
_LOOK_UP_DOMAINS, _LOOK_UP_NAMES, _LIST_MEMBERS = 0x21, 0x200, 0x4
_NO_SUCH_ALIAS = 0xC000_0151

_HANDLE = 20  # bytes
_POINTER = 0x2_0000  # any number but 0 says that the value follows


def is_windows(server: ServerConnection) -> bool:
    """Whether it reports the version of Windows Server 2012 or later. Samba reports 6.1."""
    with pipe_to(server, _SERVER_SERVICE) as pipe:
        *_, major, minor = pipe.call(_SERVER_GET_INFO, 0, _WITH_ITS_VERSION).numbers(6)
    return (major & 0xF, minor) >= (6, 2)


def share_descriptor(server: ServerConnection, share: str, on_windows: bool) -> SecurityDescriptor:
    """Also raises ValueError, for an ACL that is not understood."""
    with pipe_to(server, _SERVER_SERVICE) as pipe:
        if not on_windows:
            # Samba 4.17 has its table of share ACLs open only after a call about a share's files.
            with suppress(CallFailed):
                named, top = ndr_text(share), ndr_text("\\")
                pipe.call(_GET_FILE_SECURITY, 0, _POINTER, named, top, _ITS_OWNER)
        answer = pipe.call(_SHARE_GET_INFO, 0, ndr_text(share), _WITH_ITS_ACL)
    _, _, name, kind, remark, _, _, _, path, password, _, descriptor = answer.numbers(12)
    for _ in filter(None, (name, remark, path, password)):
        answer.skip_text()
    if descriptor:
        return security_descriptor.parse(answer.take(answer.number()))
    # Windows gives none for a share that has none. Samba gives none if it failed to read it.
    if not on_windows:
        raise CallFailed
    if kind & _ADMINISTRATIVE_SHARE:  # such as C$, whose fixed ACL is not shown
        return SecurityDescriptor(aces=(Ace(ADMINISTRATORS, ALL_RIGHTS),))
    return SecurityDescriptor()


def local_domain(server: ServerConnection) -> str:
    """The SID that the server's own accounts begin with, or "" if it is a domain controller."""
    with pipe_to(server, _SECURITY_AUTHORITY) as pipe:
        no_attributes = (24, 0, 0, 0, 0, 0)
        policy = pipe.call(_OPEN_POLICY, 0, *no_attributes, _VIEW_LOCAL_INFORMATION).take(_HANDLE)
        own, joined = (_domain(pipe, policy, which) for which in (_OWN_DOMAIN, _JOINED_DOMAIN))
    if not own:
        raise CallFailed
    return "" if own == joined else own


def _domain(pipe: NamedPipe, policy: bytes, which: int) -> str:
    answer = pipe.call(_QUERY_POLICY, policy, which.to_bytes(2, "little"))
    *_, name, sid = answer.numbers(5)
    if name:
        answer.skip_text()
    return answer.sid() if sid else ""


def members_of(server: ServerConnection, sid: str) -> tuple[str, ...]:
    """The members of one of the server's own groups. An account has itself as its only member."""
    domain, _, number = sid.rpartition("-")
    with pipe_to(server, _ACCOUNT_MANAGER) as pipe:
        name = ndr_text(f"\\\\{server.host}")
        handle = pipe.call(_CONNECT, _POINTER, name, _LOOK_UP_DOMAINS).take(_HANDLE)
        handle = pipe.call(_OPEN_DOMAIN, handle, _LOOK_UP_NAMES, ndr_sid(domain)).take(_HANDLE)
        try:
            handle = pipe.call(_OPEN_ALIAS, handle, _LIST_MEMBERS, int(number)).take(_HANDLE)
        except CallFailed as error:
            if error.status == _NO_SUCH_ALIAS:
                return () if domain == BUILTIN else (sid,)
            raise
        answer = pipe.call(_MEMBERS_OF_ALIAS, handle)
    _, has_members = answer.numbers(2)
    pointers = answer.numbers(answer.number()) if has_members else ()
    return tuple(answer.sid() for _ in filter(None, pointers))
