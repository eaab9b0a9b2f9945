"""Against a real OpenLDAP, whose groups have to be followed one by one."""

import socket

import pytest
import trustme
from django.contrib.auth.models import User

from jobs.company import ldap_connection
from jobs.engine.people import company_refresh, company_setup, readers
from jobs.models import CompanyAccount, Directory, Token
from jobs.policy.common.roles import Role
from jobs.sealing import sealed
from jobs.store import db_clock
from tests.company.people import Person, named
from tests.domain import PASSWORD
from tests.servers import slapd, slapd_program

pytestmark = [
    pytest.mark.slow,
    pytest.mark.django_db,
    pytest.mark.skipif(not slapd_program(), reason="slapd is not installed."),
]
BASE = "dc=example,dc=test"


def entry(rdn, kind, *lines):
    return "\n".join([f"dn: {rdn},{BASE}", f"objectClass: {kind}", rdn.replace("=", ": "), *lines])


def person(name, *lines):
    return entry(
        f"uid={name}", "inetOrgPerson", "cn: A", "sn: B", f"userPassword: {PASSWORD}", *lines
    )


UNIX = ("objectClass: posixAccount", "uidNumber: 1001", "gidNumber: 100", "homeDirectory: /")
ENTRIES = [
    f"dn: {BASE}\nobjectClass: domain\ndc: example",
    entry("ou=Empty", "organizationalUnit"),
    person("reader"),
    person("ada", *UNIX),
    person("b(o)*b"),
    person("gone", "objectClass: shadowAccount", "shadowExpire: 1"),
    entry("cn=primary", "posixGroup", "gidNumber: 100"),
    entry("cn=posix", "posixGroup", "gidNumber: 101", "memberUid: ada"),
    entry("cn=inner", "groupOfNames", f"member: uid=ada,{BASE}", f"member: cn=outer,{BASE}"),
    entry("cn=outer", "groupOfUniqueNames", f"uniqueMember: cn=inner,{BASE}"),
    entry("cn=others", "groupOfNames", f"member: uid=b(o)*b,{BASE}"),
]


@pytest.fixture
def serve(tmp_path_factory, request):
    """Starts a directory with a certificate for `name`, and sets crawladmin up for it."""

    def start(name="127.0.0.1", directives="", **fields):
        authority = trustme.CA()
        folder, certificate = tmp_path_factory.mktemp("ldap"), name and authority.issue_cert(name)
        running = slapd(folder, BASE, ENTRIES, certificate, directives)
        server = running.__enter__()
        request.addfinalizer(lambda: running.__exit__(None, None, None))
        directory = Directory(servers=[server], user=f"uid=reader,{BASE}", **fields)
        directory.authority = authority.cert_pem.bytes().decode()
        directory.sealed_secrets = sealed({"password": PASSWORD})
        company_setup.save(directory, db_clock.now())
        return directory

    return start


def verdict(directory, name=""):
    return company_setup.test_directory(directory, name, db_clock.now()).verdict


def test_groups_of_every_kind_are_followed_page_by_page(serve, monkeypatch):
    monkeypatch.setattr(ldap_connection, "PAGE_SIZE", 2)
    serve(directives="sizelimit size.soft=2 size.prtotal=unlimited", operator_groups=["Outer"])
    names = ("primary", "posix", "inner", "outer")
    groups = {f"group:{one}" for name in names for one in (name, f"cn={name},{BASE}")}
    own = {"uid:1001", "gid:100", "gid:101", "unix:*", "name:ada", "name:example\\ada"}
    for name in ("ada", "example\\ada", "ada@example.test"):
        assert named(name).identities == groups | own
    own = {"name:b(o)*b", "name:example\\b(o)*b"}
    assert named("b(o)*b").identities == own | {"group:others", f"group:cn=others,{BASE}"}
    assert "expired" in named("gone").doubt
    assert "has expired" in Person().with_password("gone").page
    assert Person().with_password("a*").user is None
    assert Person().with_password("ada").role == Role.OPERATOR


def test_the_test_names_the_groups_of_roles_that_do_not_exist(serve):
    right = ["OUTER", f"CN=posix,{BASE}"]
    wrong = ["outre", "out*", "example\\inner", f"cn=posix,ou=Empty,{BASE}", "no=such\\", "ada"]
    directory = serve(operator_groups=right)
    assert company_setup.test_directory(directory, "", db_clock.now()).works
    directory.viewer_groups = wrong
    for name in ("", "ada"):
        test = company_setup.test_directory(directory, name, db_clock.now())
        assert not test.works
        assert [group for group in right + wrong if f"“{group}”" in test.verdict] == wrong
    assert test.role == Role.OPERATOR


def test_a_list_of_groups_that_is_cut_short_is_an_error(serve):
    serve(directives="sizelimit 2")
    with pytest.raises(readers.UnknownName, match="sizeLimitExceeded"):
        named("ada")


def test_no_password_is_sent_without_tls_to_the_right_name(serve):
    assert "does not offer StartTLS" in verdict(serve(name=None))
    assert "mismatch" in verdict(serve(name="other.test"))


def test_an_empty_password_is_no_anonymous_bind(serve):
    connection = ldap_connection.LdapConnection(serve(directives="allow bind_anon_dn").settings())
    assert [connection.bind(f"uid=ada,{BASE}", word) for word in ("", PASSWORD)] == [False, True]
    connection.close()


def test_a_referral_is_not_followed(serve):
    with socket.create_server(("127.0.0.1", 0)) as elsewhere:
        elsewhere.setblocking(False)
        referral = f"referral ldap://127.0.0.1:{elsewhere.getsockname()[1]}"
        assert "holds no" in verdict(serve(directives=referral, account_base="dc=other"))
        with pytest.raises(BlockingIOError):
            elsewhere.accept()


def test_a_server_that_keeps_silent_is_given_up(serve, monkeypatch):
    directory = serve()
    monkeypatch.setattr(ldap_connection, "WAIT_SECONDS", 1)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        directory.servers = [f"ldaps://127.0.0.1:{silent.getsockname()[1]}"]
        assert "did not answer" in verdict(directory)


def test_another_directory_inherits_nothing(serve):
    serve()
    token_works = (ada := Person().with_password("ada")).token()
    first = ada.user
    serve()
    assert (ada.user, token_works()) == (None, False)
    assert Person().with_password("ada").user not in (None, first)


def test_a_directory_that_shows_no_account_has_deleted_nobody(serve, clock):
    serve()
    (ada := Person().with_password("ada")).token()
    Directory.objects.update(account_base=f"ou=Empty,{BASE}")
    clock.skip(minutes=16)
    company_refresh.refresh_ahead(db_clock.now())
    clock.skip(minutes=2)
    assert (ada.reader.identities, Token.objects.get().revoked_at) == (set(), None)
    assert "can see no account" in Directory.current().error


def test_a_name_counts_at_sign_in_and_leaves_its_earlier_owner(serve):
    serve()
    earlier = Person().with_password("b(o)*b")
    assert "name:b(o)*b" in earlier.reader.identities
    # As it is stored if the directory called this account ada when it was last asked.
    User.objects.filter(pk=earlier.user.pk).update(username="example\\ada")
    CompanyAccount.objects.update(identities=["name:ada"])
    assert "name:ada" in Person().with_password("ada").reader.identities
    assert "name:ada" not in earlier.reader.identities
