"""Signing in through OpenID Connect, and staying signed in."""

import contextlib
import io

import pytest
from django.conf import settings
from django.contrib.auth.models import User
from django.core.management import CommandError, call_command
from joserfc.jwk import ECKey, OctKey

from jobs.engine.diagnostics import concerns
from jobs.engine.people import accounts, company_refresh, company_setup, readers
from jobs.engine.system import secret_key
from jobs.models import CompanyAccount, Provider
from jobs.policy.common.job_states import NotNow
from jobs.policy.common.roles import Role
from jobs.sealing import unsealed
from jobs.store import db_clock
from tests.company.lying_provider import SECRET, LyingProvider, query_of
from tests.company.people import Person, named


def change(**fields):
    stored = Provider.current()
    vars(stored).update(fields)
    company_setup.save(stored, db_clock.now())


def test_a_person_gets_the_role_and_the_identities_of_their_groups(provider):
    ada = Person().through(provider, "/login/provider/?next=/search/%3Fq%3Da")
    assert (ada.user.username, ada.role, ada.groups) == ("ada (Corp)", Role.VIEWER, {"staff"})
    assert ada.answer.redirect_chain == [("/search/?q=a", 302)]
    assert named("sub:1") == named("ada (Corp)") == ada.reader
    provider.claims["groups"] = ["staff", "ADMINS"]
    assert Person().through(provider).role == Role.ADMINISTRATOR
    assert User.objects.count() == 1


def test_nobody_is_sent_on_to_another_site(provider):
    ada = Person().through(provider, "/login/provider/?next=//elsewhere.test/")
    assert ada.answer.redirect_chain[0] == ("/", 302)


def test_someone_in_no_group_is_a_searcher_or_stays_out(provider):
    provider.claims["groups"] = []
    change(admits_others=False)
    assert "none of the groups" in Person().through(provider).page
    assert not User.objects.exists()
    change(admits_others=True)
    assert Person().through(provider).role == Role.SEARCHER


def test_a_name_gives_nobody_another_persons_user(provider):
    local = User.objects.create_superuser("ada", email="ada@corp.test")
    first = Person().through(provider).user
    provider.claims |= {"sub": "2", "email": local.email}
    second = Person().through(provider).user
    assert len({local.pk, first.pk, second.pk}) == 3
    assert named("ada (Corp)").identities >= {f"person:{first.pk}"}


def test_a_wrong_ticket_signs_nobody_in(provider):
    for lies, told in [
        ({"iss": "https://other.test"}, "another issuer"),
        ({"aud": "other"}, "another application"),
        ({"aud": ["crawladmin", "other"], "azp": "other"}, "another application"),
        ({"nonce": "other"}, "another sign-in"),
        ({"nonce": None}, "another sign-in"),
        ({"exp": 1_000_000}, "has expired"),
        ({"exp": None}, "claim exp"),
        ({"exp": "never"}, "claim exp"),
        ({"nbf": 2**40}, "not valid yet"),
        ({"sub": "a\0b"}, "whom it is for"),
    ]:
        provider.lies = lies
        assert told in Person().through(provider).page, lies
    provider.lies = {}
    for provider.signer in (ECKey.generate_key("P-256"), OctKey.import_key(SECRET * 3)):
        assert "signature" in Person().through(provider).page
    body = provider.tickets[-1].split(".")[1]
    for provider.replayed in (f"eyJhbGciOiJub25lIn0.{body}.", "no ticket"):
        assert "signature" in Person().through(provider).page
    assert not User.objects.exists()


def test_a_sign_in_works_once_in_its_own_browser_and_not_for_long(provider, clock):
    ada = Person().through(provider)
    assert "used up" in ada.comes_back(ada.way_back).page
    assert Person().comes_back(ada.way_back).user is None

    other = Person()
    state = query_of(other.get("/login/provider/")["Location"])["state"]
    unused = query_of(provider.authorize(Person().get("/login/provider/")["Location"]))["code"]
    assert other.comes_back(f"/login/provider/return/?state={state}&code={unused}").user is None

    provider.replayed = provider.tickets[0]
    assert Person().through(provider).user is None

    provider.replayed, slow = None, Person()
    way_back = provider.authorize(slow.get("/login/provider/")["Location"])
    clock.skip(minutes=11)
    assert ("has expired" in slow.comes_back(way_back).page, slow.user) == (True, None)


def test_userinfo_of_another_person_is_refused(provider):
    provider.userinfo = {"sub": "2", "groups": ["admins"]}
    assert Person().through(provider).user is None


@pytest.mark.parametrize(
    "lies",
    [
        {"groups": None},
        {"groups": [{"name": "staff"}]},
        {"_claim_names": {"groups": "src1"}},
        {"hasgroups": True},
    ],
)
def test_groups_that_are_not_all_known_give_nothing(provider, lies):
    provider.lies = lies
    ada = Person().through(provider)
    assert (ada.role, ada.reader.identities, bool(ada.reader.doubt)) == (Role.SEARCHER, set(), True)


def test_groups_and_roles_follow_the_provider_with_no_background_process(provider, clock):
    ada = Person().through(provider)
    for groups, role in ((["hr"], Role.SEARCHER), (["staff", "it"], Role.VIEWER)):
        provider.claims["groups"] = groups
        clock.skip(minutes=10)
        assert (ada.groups, ada.role) == (set(groups), role)


def test_the_background_refreshes_ahead_of_requests(provider, clock):
    Person().through(provider)
    provider.claims["groups"] = ["hr"]
    for minutes, held in ((4, "group:staff"), (2, "group:hr")):
        clock.skip(minutes=minutes)
        company_refresh.refresh_ahead(db_clock.now())
        assert CompanyAccount.objects.get().identities == [held]


def test_userinfo_serves_where_no_refresh_token_is_given(provider, clock):
    provider.gives_refresh_tokens = False
    ada = Person().through(provider)
    provider.userinfo = {"sub": "1", "groups": ["hr"]}
    clock.skip(minutes=20)
    assert ada.groups == {"hr"}


@pytest.mark.parametrize("lacking", ["gives_refresh_tokens", "renews_tickets"])
def test_who_cannot_be_asked_for_again_signs_in_again(provider, clock, lacking):
    setattr(provider, lacking, False)
    provider.userinfo = {"sub": "1"}
    ada = Person().through(provider)
    clock.skip(minutes=12)
    assert ada.groups == {"staff"}
    clock.skip(minutes=4)
    assert ada.user is None


def test_an_ended_grant_ends_sessions_and_rests_tokens(provider, clock):
    token_works = (ada := Person().through(provider)).token()
    provider.refresh_tokens.clear()
    clock.skip(minutes=10)
    assert (token_works(), named("sub:1").identities) == (False, set())
    assert Person().through(provider).user
    assert (token_works(), ada.user) == (True, None)


@pytest.mark.parametrize(
    ("said", "status", "is_outage"),
    [
        (None, 400, False),
        ({"error": "invalid_code"}, 403, False),
        (None, 403, True),
        ({"error": "invalid_client"}, 400, True),
        ({"error": "temporarily_unavailable"}, 400, True),
    ],
)
def test_a_refusal_of_one_account_is_told_from_an_outage(provider, clock, said, status, is_outage):
    ada = Person().through(provider)
    provider.refresh_tokens, provider.refusal = set(), (said, status)
    clock.skip(minutes=10)
    assert (bool(ada.user), bool(Provider.current().failing_since)) == (is_outage, is_outage)


def test_an_outage_withholds_even_from_an_administrator_and_disables_nobody(provider, clock):
    provider.claims["groups"] = ["admins"]
    token_works = (ada := Person().through(provider)).token()
    provider.is_down = True
    clock.skip(minutes=14)
    assert ada.reader.sees_everything
    assert "provider 1" in [concern.key for concern in concerns.concerns(db_clock.now())]
    clock.skip(minutes=2)
    assert (ada.role, ada.reader.identities, token_works()) == (Role.OPERATOR, set(), True)
    assert "Restricted documents are left out" in ada.get("/search/?q=a").text
    refused = ada.get("/system/people/")
    assert refused.status_code == 403 and 'id="doubt"' in refused.text
    assert "does not work at the moment" in Person().comes_back("/login/provider/").page
    provider.is_down = False
    clock.skip(minutes=2)
    assert ada.reader.sees_everything
    assert Provider.current().failing_since is None


def test_another_issuer_inherits_nothing(provider, clock):
    token_works = (ada := Person().through(provider)).token()
    first = ada.user
    with contextlib.closing(LyingProvider()) as other:
        change(issuer=other.origin)
        clock.skip(minutes=10)
        assert (ada.user, token_works(), other.requests) == (None, False, [])
        with pytest.raises(readers.UnknownName):
            named("sub:1")
        assert Person().through(other).user not in (None, first)


def test_new_settings_take_effect_with_the_next_request(provider):
    ada = Person().through(provider)
    change(operator_groups=["staff"])
    assert ada.role == Role.OPERATOR
    change(groups_claim="roles")
    assert ada.user is None


def test_a_company_account_has_no_password_and_no_role_by_hand(provider, monkeypatch):
    local = User.objects.create_superuser("root")
    provider.claims["groups"] = ["admins"]
    ada = Person().through(provider)
    assert ada.get("/password/").status_code == 403
    assert "by the company account’s groups" in ada.get("/system/people/").text
    for attempt in (
        lambda: accounts.set_role(ada.user, Role.VIEWER),
        lambda: accounts.set_role(local, Role.VIEWER),
        lambda: accounts.remove(local),
    ):
        with pytest.raises(NotNow):
            attempt()
    monkeypatch.setattr("sys.stdin", io.StringIO("quay-and-crane-9"))
    with pytest.raises(CommandError, match="company account"):
        call_command("reset_password", ada.user.username)
    (user := ada.user).set_password("set in a shell")
    user.save()
    assert Person().with_password(user.username, "set in a shell").user is None


def test_secrets_survive_a_new_key(provider):
    Person().through(provider)
    assert secret_key.reseal([settings.SECRET_KEY], "new") == 0
    assert unsealed(Provider.current().sealed_secrets, "new") == {"client_secret": SECRET}
    grant = unsealed(CompanyAccount.objects.get().sealed_grant, "new")
    assert {grant["refresh_token"]} == provider.refresh_tokens
