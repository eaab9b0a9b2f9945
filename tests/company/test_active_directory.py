"""Against a real Samba domain."""

import pytest

from jobs.engine.system import readers
from jobs.policy.access import identities
from jobs.store import db_clock
from tests.company.directories import use_directory

pytestmark = [pytest.mark.slow, pytest.mark.domain, pytest.mark.django_db]


def named(name):
    return readers.named(name, db_clock.now())


@pytest.mark.parametrize("scheme", ["ldaps", "ldap"])
def test_an_account_that_never_signed_in_holds_its_nested_groups(domain, scheme):
    use_directory(domain, servers=[f"{scheme}://{domain.host}"])
    ada = domain.add_user(domain.new_name("ada"))
    inner = domain.add_group(domain.new_name("Inner"), [ada])
    outer = domain.add_group(domain.new_name("Outer"), [inner])
    sids = {identities.sid(domain.sid(name)) for name in (ada, inner, outer, "Domain Users")}
    groups = set(map(identities.group, (inner, outer, "Domain Users", "Users")))
    expected = sids | groups | identities.OF_EVERY_WINDOWS_ACCOUNT | {"sid:S-1-5-32-545"}
    for name in (ada, ada.upper(), f"CORP\\{ada}", f"{ada}@corp.test", domain.sid(ada)):
        assert named(name).identities == expected
    for name in (f"OTHER\\{ada}", f"{ada}@other.test", "ada*", f"{ada})(cn=*", "DC$", "\\", inner):
        with pytest.raises(readers.UnknownName, match="Nobody has"):
            named(name)
