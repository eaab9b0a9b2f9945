"""The identities that people hold and access rules name. Each is a text, `kind:value`."""

from dataclasses import dataclass

# Held by everyone who has a Unix account. It stands for the "other" bits of a mode.
ANY_UNIX_ACCOUNT = "unix:*"
WINDOWS_EVERYONE = "sid:S-1-1-0"
WINDOWS_NETWORK = "sid:S-1-5-2"
WINDOWS_AUTHENTICATED = "sid:S-1-5-11"
# Every Windows account holds these when it opens a share.
OF_EVERY_WINDOWS_ACCOUNT = frozenset({WINDOWS_EVERYONE, WINDOWS_NETWORK, WINDOWS_AUTHENTICATED})
OF_EVERY_ACCOUNT = OF_EVERY_WINDOWS_ACCOUNT | {ANY_UNIX_ACCOUNT}


def uid(number: int) -> str:
    return f"uid:{number}"


def gid(number: int) -> str:
    return f"gid:{number}"


def sid(text: str) -> str:
    return f"sid:{text.upper()}"


def own_sid(text: str) -> str:
    """Held by the account that has this SID itself, and by no member of a group that has it."""
    return f"own:{text.upper()}"


def group(name: str) -> str:
    """A group of the directory, of the sign-in provider, or one that an administrator assigns."""
    return f"group:{name.casefold()}"


def person(user_id: int) -> str:
    """By id and not by name, since people choose their own user names."""
    return f"person:{user_id}"


def named(name: str) -> str:
    """Held by the person to whom the directory, or an administrator, has given this name."""
    return f"name:{name.casefold()}"


def parts(identity: str) -> tuple[str, str]:
    """Its kind and its value."""
    kind, _, value = identity.partition(":")
    return kind, value


@dataclass(frozen=True)
class Reader:
    """Someone who searches or looks at the console.

    Give all of a person's identities or none: a missing one may be the one that a rule denies.
    `doubt` says why there are none, as when the directory has not answered for too long.
    """

    identities: frozenset[str] = frozenset()
    sees_everything: bool = False
    doubt: str = ""


ADMINISTRATOR = Reader(sees_everything=True)
