"""The names of the Windows accounts and groups whose SIDs are the same everywhere."""

import re

_EVERYWHERE = {
    "S-1-1-0": "Everyone",
    "S-1-3-0": "Creator Owner",
    "S-1-3-1": "Creator Group",
    "S-1-3-4": "Owner Rights",
    "S-1-5-2": "Network",
    "S-1-5-4": "Interactive",
    "S-1-5-7": "Anonymous Logon",
    "S-1-5-11": "Authenticated Users",
    "S-1-5-15": "This Organization",
    "S-1-5-18": "System",
    "S-1-5-32-544": "the server’s Administrators",
    "S-1-5-32-545": "the server’s Users",
    "S-1-5-32-546": "the server’s Guests",
    "S-1-5-32-549": "Server Operators",
    "S-1-5-32-551": "Backup Operators",
}
# By the last part of the SID.
_IN_EVERY_DOMAIN = {
    "500": "Administrator",
    "501": "Guest",
    "512": "Domain Admins",
    "513": "Domain Users",
    "514": "Domain Guests",
    "515": "Domain Computers",
    "519": "Enterprise Admins",
}


def name_of_sid(sid: str) -> str:
    """Empty if only the directory knows."""
    of_domain = re.fullmatch(r"S-1-5-21(?:-\d+){3}-(\d+)", sid)
    return _IN_EVERY_DOMAIN.get(of_domain[1], "") if of_domain else _EVERYWHERE.get(sid, "")
