"""Finding an account and all its groups, in Active Directory or in another LDAP directory."""

import contextlib
import re
import struct
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Sequence
from datetime import datetime
from functools import cached_property
from uuid import UUID

from jobs.company.ldap_connection import LdapConnection, LdapEntry, equals
from jobs.company.settings import DirectorySettings
from jobs.policy.access import identities
from jobs.policy.access.memberships import Membership, NoAnswer, SeveralAccounts

_ACTIVE_DIRECTORY = "1.2.840.113556.1.4.800"
_ROOT = ["supportedCapabilities", "defaultNamingContext", "namingContexts"]
_ROOT += ["configurationNamingContext"]
_DISABLED, _EXPIRED = "The account is disabled.", "The account has expired."
_TERMS_IN_A_FILTER = 100


@contextlib.contextmanager
def opened(settings: DirectorySettings) -> Iterator["DirectoryClient"]:
    """Raises NoAnswer, as every method of the client does."""
    with contextlib.closing(LdapConnection(settings)) as ldap:
        if not ldap.bind(settings.user, settings.password):
            raise NoAnswer(f"{ldap.server} refused the name or the password of {settings.user}.")
        root = ldap.read("", _ROOT)
        is_active_directory = _ACTIVE_DIRECTORY in root.texts("supportedCapabilities")
        yield (ActiveDirectory if is_active_directory else PlainDirectory)(ldap, settings, root)


class DirectoryClient(ABC):
    kind: str
    _ACCOUNTS: str
    _GROUPS: str
    _GROUP_NAME: str

    def __init__(self, ldap: LdapConnection, settings: DirectorySettings, root: LdapEntry) -> None:
        self._ldap, self._settings, self._root = ldap, settings, root
        self.server = ldap.server
        contexts = root.texts("defaultNamingContext") + root.texts("namingContexts")
        base = settings.account_base
        above = (context for context in contexts if _plain(base).endswith(_plain(context)))
        self._context = next(above, base) if base else next(iter(contexts), "")
        if not self._context:
            raise NoAnswer(f"{ldap.server} does not say what it holds. Give the base of accounts.")
        self.base = base or self._context
        self._dns_name = ".".join(re.findall(r"(?:^|,)dc=([^,]+)", _plain(self._context)))

    @property
    @abstractmethod
    def domain(self) -> str:
        """What stands before the backslash in an account's full name."""

    @abstractmethod
    def _attributes(self) -> Sequence[str]: ...

    @abstractmethod
    def _conditions_for(self, name: str) -> Iterator[str]:
        """The filters that may find a name with no backslash, in the order to try them."""

    @abstractmethod
    def _condition_for_key(self, key: str) -> str: ...

    @abstractmethod
    def key_of(self, account: LdapEntry) -> str: ...

    @abstractmethod
    def membership(self, account: LdapEntry, now: datetime) -> Membership: ...

    def find(self, name: str) -> LdapEntry | None:
        """Reads `ada`, `DOMAIN\\ada` and `ada@domain`."""
        domain, backslash, name = name.rpartition("\\")
        if not name or (backslash and domain.lower() not in (self.domain.lower(), self._dns_name)):
            return None
        return next(filter(None, map(self._only, self._conditions_for(name))), None)

    def find_by_key(self, key: str) -> LdapEntry | None:
        if (account := self._only(self._condition_for_key(key))) is None:
            self.require_accounts()  # or a lost right to read would look like everyone's deletion
        return account

    def names_of_sids(self, sids: Collection[str]) -> dict[str, str]:
        return {}

    def missing_groups(self, names: Collection[str]) -> list[str]:
        """Those of the names that no account's membership could hold."""
        terms = [
            equals(self._GROUP_NAME, n) for name in names for n in {name, name.split("\\")[-1]}
        ]
        terms += filter(None, map(_first_part_of, names))
        groups = self._matching_any(self._group_base, self._GROUPS, terms, [self._GROUP_NAME])
        spellings = (s for g in groups for s in (g.text(self._GROUP_NAME), *self._aliases_of(g)))
        known = set(map(str.casefold, spellings))
        return [name for name in names if name.casefold() not in known]

    @property
    def _group_base(self) -> str:
        return self._context

    def _aliases_of(self, group: LdapEntry) -> list[str]:
        return [group.dn]

    def require_accounts(self) -> None:
        if not self._ldap.has_any(self.base, self._ACCOUNTS):
            raise NoAnswer(f"{self._settings.user} can see no account in “{self.base}”.")

    def accepts(self, account: LdapEntry, password: str) -> bool:
        with contextlib.closing(LdapConnection(self._settings)) as ldap:
            return ldap.bind(account.dn, password)

    def _only(self, condition: str) -> LdapEntry | None:
        found = self._ldap.search(self.base, f"(&{self._ACCOUNTS}{condition})", self._attributes())
        if len(found) > 1:
            raise SeveralAccounts("Several accounts of the directory have that name.")
        return found[0] if found else None

    def _without_domain(self, name: str) -> str:
        own, at, domain = name.rpartition("@")
        return own if at and own and domain.lower() == self._dns_name else name

    def _matching_any(
        self, base: str, kind: str, terms: Sequence[str], attributes: Sequence[str]
    ) -> Iterator[LdapEntry]:
        for start in range(0, len(terms), _TERMS_IN_A_FILTER):
            some = "".join(terms[start : start + _TERMS_IN_A_FILTER])
            yield from self._ldap.search(base, f"(&{kind}(|{some}))", attributes)


class ActiveDirectory(DirectoryClient):
    kind = "Active Directory"
    _ACCOUNTS = "(sAMAccountType=805306368)"  # users, and neither computers nor trusts
    _GROUPS = "(|(sAMAccountType=268435456)(sAMAccountType=536870912))"  # no distribution lists
    _GROUP_NAME = "sAMAccountName"
    _IS_DISABLED = 0x2
    _SECONDS_FROM_1601_TO_1970 = 11_644_473_600

    @cached_property
    def domain(self) -> str:
        partitions = f"CN=Partitions,{self._root.text('configurationNamingContext')}"
        found = self._ldap.search(partitions, equals("nCName", self._context), ["nETBIOSName"])
        return (found[0].text("nETBIOSName") if found else "") or self._dns_name

    def _attributes(self) -> Sequence[str]:
        state = ("userAccountControl", "accountExpires")
        ids = ("objectGUID", "objectSid", "sIDHistory", "uidNumber", "gidNumber")
        return ("sAMAccountName", *state, *ids)

    def _conditions_for(self, name: str) -> Iterator[str]:
        if re.fullmatch(r"S-1-5-21(-[0-9]{1,10}){4}", name):
            yield equals("objectSid", name)
            return
        if "@" in name:
            yield equals("userPrincipalName", name)
        yield equals("sAMAccountName", self._without_domain(name))

    def _condition_for_key(self, key: str) -> str:
        try:
            return equals("objectGUID", UUID(key).bytes_le)
        except ValueError:  # a key of the directory that was set up before
            return equals("objectGUID", bytes(16))

    def key_of(self, account: LdapEntry) -> str:
        if not (guid := account.values("objectGUID")):
            raise NoAnswer(f"{self._settings.user} may not read the objectGUID of accounts.")
        return str(UUID(bytes_le=guid[0]))

    def membership(self, account: LdapEntry, now: datetime) -> Membership:
        key, name = self.key_of(account), f"{self.domain}\\{account.text('sAMAccountName')}"
        if barred := self._barred(account, now):
            return Membership(key, name, barred=barred)
        # The server works out nested and primary groups, but only for one entry at a time.
        group_sids = self._ldap.read(account.dn, ["tokenGroups"]).values("tokenGroups")
        if not (group_sids and account.values("objectSid")):
            doubt = f"{self._settings.user} may not read the account’s groups (tokenGroups)."
            return Membership(key, name, doubt=doubt)
        terms = [equals("objectSid", sid) for sid in group_sids]
        wanted = ["sAMAccountName", "sIDHistory", "gidNumber"]
        groups = list(self._matching_any(self._context, "(objectClass=group)", terms, wanted))
        earlier = (sid for entry in (account, *groups) for sid in entry.values("sIDHistory"))
        sids = {_sid_text(sid) for sid in (*account.values("objectSid"), *group_sids, *earlier)}
        names = frozenset(filter(None, (group.text("sAMAccountName") for group in groups)))
        held = {*map(identities.sid, sids), *map(identities.group, names)}
        held.add(identities.own_sid(_sid_text(account.values("objectSid")[0])))
        held |= identities.OF_EVERY_WINDOWS_ACCOUNT | _unix_identities(account, groups)
        aliases = frozenset(alias for group in groups for alias in self._aliases_of(group))
        held.update(map(identities.group, aliases))
        return Membership(key, name, names, aliases, frozenset(held))

    def _aliases_of(self, group: LdapEntry) -> list[str]:
        return [group.dn, *(f"{self.domain}\\{name}" for name in group.texts("sAMAccountName"))]

    def names_of_sids(self, sids: Collection[str]) -> dict[str, str]:
        terms, wanted = [equals("objectSid", sid) for sid in sids], ["objectSid", "sAMAccountName"]
        return {
            _sid_text(sid): f"{self.domain}\\{entry.text('sAMAccountName')}"
            for entry in self._matching_any(self._context, "(sAMAccountName=*)", terms, wanted)
            for sid in entry.values("objectSid")
        }

    def _barred(self, account: LdapEntry, now: datetime) -> str:
        """A lockout after wrong passwords is no bar, since anyone can cause one."""
        if (flags := account.number("userAccountControl")) is None:
            raise NoAnswer(f"{self._settings.user} may not read whether accounts are disabled.")
        if flags & self._IS_DISABLED:
            return _DISABLED
        ticks = account.number("accountExpires")  # of 100 ns, and 0 for never
        has_expired = ticks and ticks / 1e7 - self._SECONDS_FROM_1601_TO_1970 <= now.timestamp()
        return _EXPIRED if has_expired else ""


class PlainDirectory(DirectoryClient):
    kind = "an LDAP directory"
    _ACCOUNTS = "(|(objectClass=person)(objectClass=posixAccount)(objectClass=account))"
    _GROUPS = (
        "(|(objectClass=groupOfNames)(objectClass=groupOfUniqueNames)"
        "(objectClass=groupOfMembers)(objectClass=posixGroup))"
    )
    _GROUP_NAME = "cn"
    _KEYS = ("entryUUID", "nsUniqueId")
    _ENDS = ("pwdEndTime", "krbPrincipalExpiration")
    _LOCKED_FOR_GOOD = "000001010000Z"

    @property
    def domain(self) -> str:
        return self._context.partition(",")[0].rpartition("=")[2].strip()

    def _attributes(self) -> Sequence[str]:
        state = ("pwdAccountLockedTime", "nsAccountLock", "shadowExpire", *self._ENDS)
        names = {self._settings.name_attribute, "uid"}
        return (*names, "uidNumber", "gidNumber", *self._KEYS, *state)

    def _conditions_for(self, name: str) -> Iterator[str]:
        for one in dict.fromkeys([name, self._without_domain(name)]):
            yield equals(self._settings.name_attribute, one)

    def _condition_for_key(self, key: str) -> str:
        return "(|" + "".join(equals(attribute, key) for attribute in self._KEYS) + ")"

    def key_of(self, account: LdapEntry) -> str:
        if not (key := next(filter(None, map(account.text, self._KEYS)), "")):
            raise NoAnswer(f"{self._settings.user} may not read the entryUUID of accounts.")
        return key

    def membership(self, account: LdapEntry, now: datetime) -> Membership:
        key = self.key_of(account)
        name = f"{self.domain}\\{account.text(self._settings.name_attribute)}"
        if barred := self._barred(account, now):
            return Membership(key, name, barred=barred)
        groups = self._groups_of(account)
        names = frozenset(filter(None, (group.text("cn") for group in groups)))
        aliases = frozenset(alias for group in groups for alias in self._aliases_of(group))
        held = {*map(identities.group, names | aliases), *_unix_identities(account, groups)}
        return Membership(key, name, names, aliases, frozenset(held))

    @property
    def _group_base(self) -> str:
        return self._settings.group_base or self._context

    def _groups_of(self, account: LdapEntry) -> list[LdapEntry]:
        terms = [*_naming(account), *(equals("memberUid", uid) for uid in account.texts("uid"))]
        terms += [equals("gidNumber", gid) for gid in account.texts("gidNumber")]
        found: dict[str, LdapEntry] = {}
        while terms:
            above = self._matching_any(self._group_base, self._GROUPS, terms, ["cn", "gidNumber"])
            new = {group.dn: group for group in above if group.dn not in found}
            found |= new
            terms = [term for group in new.values() for term in _naming(group)]
        return list(found.values())

    def _barred(self, account: LdapEntry, now: datetime) -> str:
        is_locked = account.text("pwdAccountLockedTime") == self._LOCKED_FOR_GOOD
        if is_locked or account.text("nsAccountLock").lower() == "true":
            return _DISABLED
        last_day = account.number("shadowExpire")
        if last_day is not None and 0 <= last_day <= now.timestamp() / 86400:
            return _EXPIRED
        ends = filter(None, map(account.text, self._ENDS))
        return _EXPIRED if any(end[:14] <= f"{now:%Y%m%d%H%M%S}" for end in ends) else ""


def _first_part_of(dn: str) -> str:
    """A filter for the entries whose DN begins as this one does, or "" if it is no DN."""
    if not (part := re.match(rb"([A-Za-z]+)=((?:\\.|[^\\,+])+)", dn.encode(errors="replace"))):
        return ""
    value = re.sub(
        rb"\\(?:([0-9A-Fa-f]{2})|(.))", lambda m: m[2] or bytes([int(m[1], 16)]), part[2]
    )
    return equals(part[1].decode(), value)


def _naming(member: LdapEntry) -> list[str]:
    return [equals("member", member.dn), equals("uniqueMember", member.dn)]


def _unix_identities(account: LdapEntry, groups: Sequence[LdapEntry]) -> set[str]:
    """None without a uidNumber, since a file may deny its owner what it grants to a group."""
    if (uid := account.number("uidNumber")) is None:
        return set()
    gids = (entry.number("gidNumber") for entry in (account, *groups))
    held = {identities.gid(gid) for gid in gids if gid is not None}
    return held | {identities.uid(uid), identities.ANY_UNIX_ACCOUNT}


def _sid_text(raw: bytes) -> str:
    parts = struct.unpack_from(f"<{raw[1]}I", raw, 8)
    return "-".join(map(str, ("S", raw[0], int.from_bytes(raw[2:8]), *parts)))


def _plain(dn: str) -> str:
    return re.sub(r"\s*([,=])\s*", r"\1", dn).lower()
