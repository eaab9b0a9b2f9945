"""A webhook's address is a secret, and still can be given, kept and changed."""

import pytest
from django.utils import timezone

from jobs.config import installation, logins
from jobs.config import outputs as settings_of
from jobs.config.history import Actor
from jobs.config.values import Invalid
from jobs.config.yaml_file import File, written
from jobs.connectors.folder.paths import typed_open_as
from jobs.engine.delivery import output_secrets
from jobs.models import HistoryEntry, Output
from jobs.policy.addresses.urls import AddressError, typed_address
from jobs.policy.common.masking import secrets_in, without_secrets, without_settings
from jobs.sealing import sealed, unsealed
from tests.outputs.places import save_output
from tests.site import Answer, fan

pytestmark = pytest.mark.django_db

ADDRESS = "http://one.test/hooks/abc?key=def"
FORM = {"name": "hook", "batch_documents": 1000, "batch_mb": 8}


@pytest.fixture
def hook():
    return save_output(Output(kind="webhook"), **FORM, url=ADDRESS, secret="sign", token="bear")


def stored():
    return unsealed(Output.objects.get(name="hook").sealed_secrets)


def patch(**given):
    return settings_of.save(Output.objects.get(name="hook"), given, False, timezone.now())


def apply(text):
    steps = installation.apply(File(text), Actor("ada", "apply"), False, timezone.now()).steps
    return [difference for step in steps for difference in step.record.differences]


def test_an_edit_keeps_the_address_and_sends_nothing_again(hook, visit):
    path = f"{hook.get_absolute_url()}edit/"
    assert "http://one.test/…" in visit(path).tree.css_first("#id_url").attrs["placeholder"]
    screen = visit(path, **FORM | {"url": "", "batch_mb": 4})
    assert screen.text("[role=status]") == "Saved."
    assert screen.text("#details dd").startswith("http://one.test/… ")
    assert patch(url="(stored)") == patch(url=ADDRESS) == []
    assert stored() == {"url": ADDRESS, "secret": "sign", "token": "bear"}


def test_a_new_path_keeps_the_other_secrets_and_gets_every_document(hook):
    (follows,) = patch(url="http://one.test/other")
    assert follows.startswith("Every document is sent to it again.")
    assert stored() == {"url": "http://one.test/other", "secret": "sign", "token": "bear"}


@pytest.mark.parametrize(
    ("given", "asked"),
    [
        ({"url": "http://two.test/hooks/abc?key=def"}, {"secret", "token"}),
        ({"url": "http://one.test:81/"}, {"secret", "token"}),
        ({"proxy": "proxy.test:3128"}, {"url", "token"}),
        ({"url": ""}, {"url"}),
        ({"url": "http://ada:word@one.test/"}, {"url"}),
    ],
)
def test_no_secret_follows_to_another_server(hook, given, asked):
    with pytest.raises(Invalid) as refusal:
        patch(**given)
    assert {problem.path[0] for problem in refusal.value.problems} == asked


def test_the_password_of_a_logins_proxy_does_not_follow_either(crawler_of):
    source = crawler_of({}).source
    logins.save(source, {"proxy": "one.test:1", "proxy_user": "a", "proxy_password": "b"}, False)
    logins.save(source, {"proxy_user": "c"}, False)
    with pytest.raises(Invalid, match="another server"):
        logins.save(source, {"proxy": "two.test:1"}, False)


def test_a_file_gives_the_address_plainly_or_as_the_variable_of_a_dump(hook, monkeypatch):
    dump = written(installation.dump())
    assert "url: ${HOOK_URL}" in dump
    assert apply(dump) == apply(dump.replace("${HOOK_URL}", ADDRESS)) == []
    monkeypatch.setenv("HOOK_URL", "http://one.test/new")
    assert apply(dump) == [("url", "http://one.test/…", "(another secret)")]
    assert stored()["url"] == "http://one.test/new"
    apply("outputs: [{name: hook, url: 'http://two.test/x', secret: other, token: null}]")
    moved = ["url", "http://one.test/…", "http://two.test/…"]
    assert HistoryEntry.objects.latest("id").differences[0] == moved


def test_an_address_that_was_stored_plainly_is_masked_and_then_sealed(crawled):
    crawler = crawled(fan(1) | {"/hook?key": Answer()})
    address = crawler.address("/hook?key")
    save_output(Output(kind="webhook"), **FORM, url=address, secret="sign")
    plain = {"settings": {"url": address}, "sealed_secrets": sealed({"secret": "sign"})}
    Output.objects.filter(name="hook").update(**plain)
    shown = output_secrets.shown_settings(Output.objects.get(name="hook"))
    assert shown == [("Address", crawler.address("/…"))]
    crawler.settle()
    assert (Output.objects.get(name="hook").settings, stored()["url"]) == ({}, address)
    assert "/hook?key" in crawler.site.asked()


@pytest.mark.parametrize(
    ("said", "shown"),
    [
        ("Cannot POST /hook/T01/k3y?sig=a%2Bb%3D1", "Cannot POST …"),
        ("Webhook k3y is unknown", "Webhook … is unknown"),
        ('{"path": "\\/hook\\/T01\\/k3y"}', '{"path": "\\/…\\/…\\/…"}'),
        ("sig a+b=1 is wrong", "sig … is wrong"),
        ("see https://ada:word@a.test/", "see https://…@a.test/"),
    ],
)
def test_a_repeated_part_of_an_address_is_taken_out_of_a_message(said, shown):
    assert without_secrets(said, secrets_in("/hook/T01/k3y?sig=a%2Bb%3D1")) == shown


def test_settings_give_way_to_their_names():
    labels = {"https://a.test:9200": "address", "docs": "index", "elastic": "user name"}
    said = "Elasticsearch at a.test: no such index [docs] for elastic"
    shown = "Elasticsearch at [address]: no such index [index] for [user name]"
    assert without_settings(said, labels) == shown


@pytest.mark.parametrize("start", ["socks5://", "htps://", "https://", "", "smb://", "//"])
@pytest.mark.parametrize("read", [typed_address, typed_open_as])
def test_an_address_with_a_password_is_refused_and_not_repeated(read, start):
    with pytest.raises(AddressError) as refusal:
        read(f"{start}ada:sesame@a.test/share")
    assert "sesame" not in str(refusal.value)
