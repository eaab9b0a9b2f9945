"""Keys, settings and the way to the store."""

import os
import ssl
from pathlib import Path

import pytest
import trustme

from jobs.connectors.s3.keys import machine_session
from jobs.http import client
from jobs.models import ContentSource
from jobs.policy.content.results import ErrorCause, Read
from jobs.sealing import unsealed
from tests.connectors.s3.scripted import SECRET, BucketSource, ScriptedStore, s3_error

pytestmark = pytest.mark.slow

NO_KEYS = {"access_key": "", "secret_key": ""}
SOURCE = {"name": "Bucket", "start_addresses": ["s3://bucket/Q1 #2"]}


def source_with(store, **settings):
    store.settings |= settings
    return BucketSource(store, {})


def give_the_machine(access_key):
    Path(os.environ["AWS_SHARED_CREDENTIALS_FILE"]).write_text(
        f"[default]\naws_access_key_id={access_key}\naws_secret_access_key={SECRET}\n"
        "aws_session_token=the-machines-session-token\n"
    )


def test_without_keys_nothing_is_signed_and_the_machine_is_not_asked(store):
    give_the_machine("MINE")
    assert isinstance(source_with(store, **NO_KEYS).read(), Read)
    assert "Authorization" not in store.asked[0].headers
    assert not machine_session.cache_info().misses


@pytest.mark.parametrize(
    ("keys", "blamed"),
    [
        ({"access_key": "a"}, "secret_key"),
        ({"secret_key": "s"}, "access_key"),
        ({"session_token": "t"}, "session_token"),
        (
            {"access_key": "a", "secret_key": "s", "machine_credentials": True},
            "machine_credentials",
        ),
    ],
)
def test_keys_that_do_not_fit_together_are_not_saved(api, keys, blamed):
    assert blamed in str(api("POST", "/sources", SOURCE | keys, 422))
    assert not ContentSource.objects.exists()


def test_the_machines_expired_keys_are_renewed(store):
    source = source_with(store, **NO_KEYS, machine_credentials=True)
    assert "no AWS credentials" in source.read().reason and not store.asked
    give_the_machine("OLD")
    expired = s3_error(400, "ExpiredToken")
    store.script = lambda asked: "=OLD/" in asked.headers["Authorization"] and expired
    assert "expired" in (failure := source.read()).reason and not failure.refused
    give_the_machine("NEW")
    assert isinstance(source.read(), Read)
    assert store.asked[-1].headers["X-Amz-Security-Token"] == "the-machines-session-token"


@pytest.mark.parametrize(
    ("answer", "told", "is_refused"),
    [
        (s3_error(400, "ExpiredToken"), "expired", True),
        (s3_error(403, "RequestTimeTooSkewed"), "clock", False),
        (s3_error(400, "Odd", f"Bad {SECRET} or a-session-token"), "Odd: Bad … or …", False),
    ],
)
def test_errors_are_named_without_secrets(store, answer, told, is_refused):
    store.script = lambda asked: answer
    failure = source_with(store, session_token="a-session-token").read()
    assert told in failure.reason and failure.refused == is_refused


def test_the_endpoint_counts_as_named_and_the_guard_may_refuse_it(store, monkeypatch):
    monkeypatch.setattr(client, "refusal", lambda ip, named, allowed: f"Named: {named}.")
    assert "address guard: Named: True." in source_with(store).read().reason and not store.asked


def test_an_endpoint_with_a_certificate_of_ones_own_authority(db):
    authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    source = BucketSource(store := ScriptedStore(tls), {})
    try:
        assert source.read().cause == ErrorCause.UNTRUSTED_CERTIFICATE
        source.edit(ca_certificate=authority.cert_pem.bytes().decode())
        assert isinstance(source.read(), Read)
    finally:
        store.site.close()


@pytest.mark.parametrize(
    ("settings", "is_public"),
    [
        ({}, True),
        ({"machine_credentials": True}, False),
        ({"access_key": "AKIA1", "secret_key": SECRET}, False),
    ],
)
def test_only_an_anonymous_bucket_is_for_everyone(api, store, settings, is_public):
    given = SOURCE | {"settings": settings | {"endpoint": store.site.origin}}
    assert SECRET not in repr(api("POST", "/sources", given, status=201))
    source = ContentSource.objects.get()
    assert (source.kind, source.delay, source.root) == ("s3", 0, "s3://bucket/Q1%20%232/")
    assert unsealed(source.sealed_secrets).get("secret_key") == settings.get("secret_key")
    assert (source.audience_in_force.kind == "everyone") == is_public


def test_bad_settings_are_refused(api, store):
    for bad in ({"region": "x.test/"}, {"access_key": "a\nb"}, {"ca_certificate": "x"}):
        given = SOURCE | {"endpoint": store.site.origin} | bad
        assert next(iter(bad)) in repr(api("POST", "/sources", given, status=422))


def test_clearing_the_endpoint_does_not_send_its_keys_to_amazon(api, store):
    given = SOURCE | store.settings | {"proxy": "http://proxy.test:3128"}
    path = f"/sources/{api('POST', '/sources', given, status=201)['id']}"
    assert "secret_key" in repr(api("PATCH", path, {"endpoint": ""}, status=422))
    api("PATCH", path, {"proxy": ""})
    assert ContentSource.objects.get().connector.values["endpoint"] == store.site.origin
