"""The screens and the YAML keys of the directory and the provider."""

import contextlib
import ssl

import pytest
import trustme
from django.contrib.auth.models import User

from jobs.config import history, installation
from jobs.config.yaml_file import File, written
from jobs.models import Directory, HistoryEntry, Provider
from jobs.policy.common.roles import Role
from jobs.policy.imports.quota_list import ListError
from jobs.sealing import unsealed
from jobs.store import db_clock
from tests.company.lying_provider import CLIENT, SECRET, LyingProvider
from tests.company.people import Person

DIRECTORY, PROVIDER = "/system/sign-in/directory/", "/system/sign-in/provider/"
OF_A_DIRECTORY = {"servers": "dc.corp.test", "user": "reader", "name_attribute": "uid"}


def form_of(provider, **changes):
    return {"issuer": provider.origin, "client_id": CLIENT, "name": "Corp"} | changes


def apply(text):
    return installation.apply(File(text), history.Actor("me", "apply"), False, db_clock.now())


def test_a_stored_password_goes_to_no_new_server(visit):
    assert visit(DIRECTORY, **OF_A_DIRECTORY).text("#id_password_errors")
    visit(DIRECTORY, **OF_A_DIRECTORY, password="sesame")
    for button in ({"test": 1}, {}):
        more = OF_A_DIRECTORY | {"servers": "dc.corp.test other.test"}
        assert "Give it again" in visit(DIRECTORY, **more, **button).text("#id_password_errors")
    visit(DIRECTORY, **OF_A_DIRECTORY, viewer_groups="Domain Users\r\nStaff")
    stored = Directory.current()
    assert (stored.servers, stored.settings().password) == (["ldaps://dc.corp.test"], "sesame")
    assert stored.role_map.groups[Role.VIEWER] == ["Domain Users", "Staff"]
    assert "sesame" not in visit(DIRECTORY).tree.html + visit("/system/history/").tree.html
    assert [entry.edit for entry in history.of(Directory).order_by("id")] == ["added", "changed"]
    assert not history.open_to(Role.OPERATOR, HistoryEntry.objects.all()).exists()


def test_a_server_is_a_name_and_a_port(visit):
    for typed in (
        "https://a.test",
        "ldaps://me:word@a.test",
        "ldap://a.test/dc=a",
        "a.test:x",
        "[",
    ):
        screen = visit(DIRECTORY, **OF_A_DIRECTORY | {"servers": typed}, password="a")
        assert "Give ldaps://NAME" in screen.text("#id_servers_errors"), typed


def test_the_providers_form_refuses_what_is_unsafe(visit, provider):
    for field, changes in [
        ("client_secret", {"issuer": "https://other.test"}),
        ("issuer", {"issuer": "http://other.test", "client_secret": "a"}),
        ("proxy", {"proxy": provider.origin, "client_secret": "a"}),
        ("groups_claim", {"groups_claim": "nickname"}),
        ("directory_claim", {"directory_claim": "name"}),
        ("directory_claim", {"directory_claim": "upn"}),
    ]:
        assert visit(PROVIDER, **form_of(provider, **changes)).text(f"#id_{field}_errors"), changes


def test_the_test_of_a_provider_names_the_cause(visit, provider):
    def verdict(**changes):
        return visit(PROVIDER, test=1, **form_of(provider, **changes)).text("#tested")

    assert "did not refuse the client" in verdict()
    assert "refused the client ID or the client secret" in verdict(client_secret="wrong")
    provider.metadata = {"issuer": "https://other.test"}
    assert "its issuer is https://other.test" in verdict()
    provider.metadata = {"token_endpoint": "ftp://127.0.0.1/"}
    assert "no https:// address as its token_endpoint" in verdict()
    assert unsealed(Provider.current().sealed_secrets) == {"client_secret": SECRET}


def test_a_provider_needs_a_trusted_certificate(visit):
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    (authority := trustme.CA()).issue_cert("127.0.0.1").configure_cert(context)
    with contextlib.closing(LyingProvider(context)) as provider:
        form = form_of(provider, client_secret=SECRET, test=1)
        assert "is not trusted" in visit(PROVIDER, **form).text("#tested")
        pem = authority.cert_pem.bytes().decode()
        assert "has keys" in visit(PROVIDER, **form, authority=pem).text("#tested")


def test_a_trial_signs_nobody_in(provider, admin_user):
    (person := Person()).force_login(admin_user)
    person.through(provider, "/login/provider/?trial")
    assert '<dd id="role">Viewer' in person.page
    assert (person.user, User.objects.count()) == (admin_user, 1)


def test_removing_the_provider_signs_its_accounts_out(visit, provider):
    token_works = (ada := Person().through(provider)).token()
    assert "is removed" in visit(PROVIDER, remove=1).text()
    assert (ada.user, token_works(), Provider.current()) == (None, False, None)


def test_dump_and_apply_carry_both_without_their_secrets(db, monkeypatch):
    monkeypatch.setenv("WORD", "sesame")
    apply(
        """
        provider: {issuer: "https://id.test/", client_id: a, client_secret: b, directory_claim: upn}
        directory: {servers: dc.test, user: me, password: "${WORD}", operator_groups: [IT staff]}
        """
    )
    monkeypatch.delenv("WORD")
    dumped = installation.dump()
    assert dumped["directory"]["password"] == "${WORD}"
    assert dumped["provider"]["client_secret"] == "${PROVIDER_CLIENT_SECRET}"
    assert [dumped[key]["admits_others"] for key in ("directory", "provider")] == [True, False]
    assert dumped["directory"]["operator_groups"] == ["IT staff"]
    assert {step.record.edit for step in apply(written(dumped)).steps} == {None}
    assert Directory.current().settings().password == "sesame"
    for text, told in [
        ("directory: {servers: other.test}", "Line 1: directory.password: It was stored for"),
        ("directory: {server: a}", "Did you mean servers"),
        ("directory:\n  user:\n", "it has no value"),
        ("provider: [a]", "Give keys"),
    ]:
        with pytest.raises(ListError, match=told):
            apply(text)
