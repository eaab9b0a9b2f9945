"""Webhooks verify with the official library, and with receivers written from our manual."""

import base64
import hmac
import re

import pytest

from jobs.engine.manage import outputs
from jobs.models import Output
from tests.outputs.conftest import stored
from tests.site import fan, html

USUAL = {"batch_documents": 1000, "batch_mb": 8}
KEYS = [base64.b64encode(b"\xfb\xff" * 20)[:length].decode() for length in (32, 34, 35)]


@pytest.mark.parametrize("prefix", ["whsec_", ""])
@pytest.mark.parametrize("encoded", [*KEYS, f"{KEYS[1]}==", f"{KEYS[2]}="])
def test_the_official_library_verifies_any_secret_that_it_takes(webhook, db, prefix, encoded):
    webhook.server.secret = prefix + encoded
    assert outputs.try_connection(webhook.add(secret=prefix + encoded)).works
    assert len(webhook.server.calls) == 1


def expect_one_signature(server, secret):
    def is_signed(call):
        signed = f"{call.headers['webhook-id']}.{call.headers['webhook-timestamp']}.".encode()
        digest = hmac.digest(secret.encode(), signed + call.body, "sha256")
        return call.headers["webhook-signature"] == f"v1,{base64.b64encode(digest).decode()}"

    server.is_signed = is_signed


@pytest.mark.parametrize("status", [400, 401])
@pytest.mark.parametrize("secret", ["plainsecret1", "Schön geheim"])
def test_a_receiver_that_expects_one_signature_is_asked_in_vain_once_at_most(
    webhook, crawled, secret, status
):
    crawler, server = crawled(fan(1)), webhook.server
    server.bad_signature = status
    expect_one_signature(server, secret)
    webhook.add(secret=secret)
    crawler.settle()
    crawler.crawl({"/1": html("edited")})
    assert webhook.held() == stored()
    assert all(map(server.is_signed, server.calls[1:]))


def test_a_receiver_that_changes_to_the_official_library_goes_on_verifying(webhook, crawled):
    crawler, webhook.server.secret = crawled(fan(1)), "plainsecret1"
    webhook.add(secret="plainsecret1")
    Output.objects.update(learnt={"one_signature": True})
    crawler.settle()
    assert (webhook.held(), webhook.state().error) == (stored(), "")


@pytest.mark.parametrize("secret", ["whsec_", "whsec_a", "whsec_no base64", "whsec_äöü"])
def test_a_secret_that_is_no_base64_is_refused(visit, secret):
    screen = visit("/outputs/new/webhook/", name="hook", url="hook.test", secret=secret, **USUAL)
    assert "must be Base64" in screen.text("#id_secret_errors")


def test_the_form_offers_a_secret_that_works_and_never_shows_it_again(webhook, admin_client, visit):
    def offered(path):
        return list({*re.findall(r'value="(whsec_[^"]*)"', admin_client.get(path).text)})

    (secret,) = offered("/outputs/new/webhook/")
    webhook.server.secret = secret
    visit("/outputs/new/webhook/", name="hook", url=webhook.server.url, secret=secret, **USUAL)
    output = Output.objects.get(name="hook")
    assert outputs.try_connection(output).works
    assert offered(f"{output.get_absolute_url()}edit/") == []
    (another,) = offered(f"{output.get_absolute_url()}edit/?generate")
    assert another != secret


@pytest.mark.parametrize(("secret", "is_shown"), [("whsec_b2ZmZXJlZA", True), ("typed-in", False)])
def test_an_error_elsewhere_keeps_the_offered_secret_but_no_typed_one(
    admin_client, secret, is_shown
):
    form = {"name": "hook", "url": "", "secret": secret, "offered": "whsec_b2ZmZXJlZA", **USUAL}
    assert (secret in admin_client.post("/outputs/new/webhook/", form).text) == is_shown
