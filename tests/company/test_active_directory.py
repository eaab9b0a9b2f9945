"""Against a real Samba domain."""

import pytest
from django.contrib.auth.models import User

from jobs.company import ldap_connection
from jobs.engine.access import identity_names
from jobs.engine.diagnostics import concerns
from jobs.engine.people import company_refresh, company_setup, readers
from jobs.models import ContentSource, Directory, Token
from jobs.policy.access import identities
from jobs.policy.common.roles import Role
from jobs.store import db_clock
from tests.company.directories import use_directory
from tests.company.people import Person, named

pytestmark = [pytest.mark.slow, pytest.mark.domain, pytest.mark.django_db]


@pytest.mark.parametrize("scheme", ["ldaps", "ldap"])
def test_an_account_that_never_signed_in_holds_its_nested_groups(domain, scheme):
    use_directory(domain, servers=[f"{scheme}://{domain.host}"])
    ada = domain.add_user(domain.new_name("ada"))
    inner = domain.add_group(domain.new_name("Inner"), [ada])
    outer = domain.add_group(domain.new_name("Outer"), [inner])
    sids = {identities.sid(domain.sid(name)) for name in (ada, inner, outer, "Domain Users")}
    names = (inner, outer, "Domain Users", "Users")
    dns = (*map(domain.dn, names[:3]), f"CN=Users,CN=Builtin,{domain.base_dn}")
    groups = set(map(identities.group, (*names, *dns, *(f"CORP\\{name}" for name in names))))
    expected = sids | groups | identities.OF_EVERY_WINDOWS_ACCOUNT | {"sid:S-1-5-32-545"}
    expected.add(identities.own_sid(domain.sid(ada)))
    expected.update(map(identities.named, (ada, f"CORP\\{ada}")))
    for name in (ada, ada.upper(), f"CORP\\{ada}", f"{ada}@corp.test", domain.sid(ada)):
        assert named(name).identities == expected
    for name in (f"OTHER\\{ada}", f"{ada}@other.test", "ada*", f"{ada})(cn=*", "DC$", "\\", inner):
        with pytest.raises(readers.UnknownName, match="Nobody has"):
            named(name)


@pytest.fixture
def ada(domain):
    return domain.add_user(domain.new_name("ada"))


def verdict(directory, name=""):
    return company_setup.test_directory(directory, name, db_clock.now()).verdict


@pytest.mark.parametrize("scheme", ["ldaps", "ldap"])
def test_a_certificate_that_is_not_trusted_stops_everything(domain, ada, scheme):
    directory = use_directory(domain, servers=[f"{scheme}://{domain.host}"], authority="")
    assert "is not trusted" in verdict(directory)
    assert Person().with_password(ada).user is None


def test_errors_name_their_cause(domain):
    assert "refused the name or the password" in verdict(use_directory(domain, "wrong"))
    assert "holds no" in verdict(use_directory(domain, account_base=f"OU=No,{domain.base_dn}"))
    assert "holds no" in verdict(use_directory(domain, account_base="DC=other,DC=test"))
    wrong_port = f"ldaps://{domain.host}:389"
    assert "No secure connection" in verdict(use_directory(domain, servers=[wrong_port]))
    second = use_directory(domain, servers=[wrong_port, f"ldaps://{domain.host}"])
    assert "is Active Directory" in verdict(second)
    assert "no account “nobody”" in verdict(second, "nobody")


def test_an_ordinary_account_can_read_the_directory(domain, ada, monkeypatch):
    monkeypatch.setattr(ldap_connection, "PAGE_SIZE", 1)
    bob = domain.add_user(domain.new_name("bob"), uidNumber=5001, gidNumber=500)
    domain.set_attribute(team := domain.add_group(domain.new_name("team"), [bob]), "gidNumber", 501)
    use_directory(domain, user=f"CORP\\{ada}")
    groups = {f"group:{team}", "group:domain users"}
    assert named(bob).identities >= {"uid:5001", "gid:500", "gid:501", "unix:*", *groups}


def test_an_audience_takes_each_spelling_of_a_group(domain, ada, api):
    use_directory(domain)
    team = domain.add_group(domain.new_name("Auditors"), [ada])
    held = Person().with_password(ada).reader.identities
    assert [name for name in identity_names.known_groups() if team.lower() in name] == [
        team.lower()
    ]
    spellings = {team: True, f"CORP\\{team}": True, domain.dn(team): True, f"OTHER\\{team}": False}
    for number, (name, is_admitted) in enumerate(spellings.items()):
        values = {"audience": "chosen", "readers": [f"group:{name}"]}
        pk = api("POST", "/sources", {"start_addresses": [f"{number}.test"], **values}, 201)["id"]
        assert ContentSource.objects.get(pk=pk).audience_in_force.rule.admits(held) == is_admitted


def test_the_test_names_the_groups_of_roles_that_do_not_exist(domain, ada):
    team = domain.add_group(domain.new_name("team"))
    domain.set_attribute(mail := domain.add_group(domain.new_name("mail")), "groupType", 2)
    domain.set_attribute(
        renamed := domain.add_group(domain.new_name("old")), "sAMAccountName", f"{renamed}x"
    )
    right = [team.upper(), f"corp\\{team}", domain.dn(renamed), "Users"]
    wrong = [f"{team}x", f"OTHER\\{team}", f"CN={team},DC=other", "no=such", mail, ada]
    directory = use_directory(domain, operator_groups=right)
    assert company_setup.test_directory(directory, "", db_clock.now()).works
    directory.viewer_groups = wrong
    assert [group for group in right + wrong if f"“{group}”" in verdict(directory)] == wrong


def test_groups_give_the_role_and_a_removal_takes_it(domain, ada, clock):
    inner = domain.add_group(domain.new_name("inner"), [ada])
    outer = domain.add_group(domain.new_name("outer"), [inner])
    use_directory(domain, operator_groups=[f"corp\\{outer}"], viewer_groups=[domain.dn(inner)])
    for wrong in ("", "wrong"):
        assert Person().with_password(ada, wrong).user is None
    person = Person().with_password(f"{ada}@corp.test")
    assert (person.user.username, person.role) == (f"CORP\\{ada}", Role.OPERATOR)
    assert named(ada) == person.reader
    domain.remove_members(outer, inner)
    clock.skip(minutes=10)
    assert (person.role, outer in person.groups, inner in person.groups) == (Role.VIEWER, 0, 1)
    domain.remove_members(inner, ada)
    assert f"group:{inner}" not in named(ada).identities


@pytest.mark.parametrize("end", ["disable", "expire", "delete"])
def test_an_account_that_ends_loses_its_sessions_and_tokens(domain, ada, clock, end):
    use_directory(domain)
    token_works = (person := Person().with_password(ada)).token()
    assert token_works()
    if end == "expire":
        domain.set_attribute(ada, "accountExpires", 130_000_000_000_000_000)
    else:
        getattr(domain, end)(ada)
    clock.skip(minutes=5)
    company_refresh.refresh_ahead(db_clock.now())
    assert not Token.objects.filter(revoked_at=None).exists()
    assert named(f"CORP\\{ada}").identities == set()
    assert Person().with_password(ada).user is None
    if end == "disable":
        domain.enable(ada)
        assert Person().with_password(ada).user
    assert (person.user, token_works()) == (None, False)


def test_a_user_follows_the_account_and_not_its_name(domain, ada):
    use_directory(domain)
    local = User.objects.create_user(ada, password="local password")
    first = Person().with_password(ada).user
    assert first not in (None, local)
    assert Person().with_password(ada, "local password").user == local
    with pytest.raises(readers.UnknownName, match="Two people"):
        named(ada)
    assert named(f"person:{ada}").identities == {f"person:{local.pk}"}
    domain.set_attribute(ada, "sAMAccountName", f"{ada}x")
    assert Person().with_password(f"{ada}x").user == first
    domain.delete(ada)
    domain.add_user(f"{ada}x")
    second = Person().with_password(f"{ada}x").user
    assert (second != first, second.username) == (True, f"CORP\\{ada}x")


def test_guesses_are_counted_however_the_name_is_spelt(domain, ada):
    use_directory(domain)
    for name in (ada, ada.upper(), ada.title(), f"CORP\\{ada}", f"{ada}@corp.test"):
        Person().with_password(name, "wrong")
    person = Person().with_password(f"corp\\{ada}")
    assert (person.answer.status_code, person.user) == (429, None)


def test_an_outage_withholds_and_disables_nobody(domain, ada, clock):
    use_directory(domain)
    User.objects.create_superuser("root", password="local password")
    token_works = (person := Person().with_password(ada)).token()
    before = person.reader
    with domain.stopped():
        clock.skip(minutes=14)
        assert person.reader == before
        clock.skip(minutes=2)
        assert (person.reader.identities, bool(person.reader.doubt)) == (set(), True)
        assert token_works()
        assert "directory 1" in [concern.key for concern in concerns.concerns(db_clock.now())]
        with pytest.raises(readers.UnknownName, match="refused the connection"):
            named(ada)
        for _ in range(6):
            assert "cannot be asked" in Person().with_password(ada).page
        assert Person().with_password("root", "local password").role == Role.ADMINISTRATOR
        guesses = [Person().with_password("root", "wrong").answer.status_code for _ in range(5)]
        assert guesses[-1] == 429
    clock.skip(minutes=2)
    company_refresh.refresh_ahead(db_clock.now())
    assert (person.reader, Directory.current().failing_since) == (before, None)
    assert Person().with_password(ada).user == person.user


def test_a_providers_account_is_looked_up_only_by_a_claim_that_was_named(
    domain, ada, provider, clock
):
    use_directory(domain)
    own = identities.sid(domain.sid(ada))
    provider.claims |= {"email": f"{ada}@corp.test", "preferred_username": ada}
    assert own not in Person().through(provider).reader.identities
    provider.use(directory_claim="email")
    assert own not in Person().through(provider).reader.identities
    provider.claims["email_verified"] = True
    token_works = (person := Person().through(provider)).token()
    team = domain.add_group(domain.new_name("team"), [ada])
    clock.skip(minutes=10)
    assert person.reader.identities >= {own, "group:staff", f"group:{team}"}
    domain.disable(ada)
    clock.skip(minutes=10)
    assert (person.user, token_works()) == (None, False)
    assert "is disabled" in Person().through(provider).page
