import pytest
from axes.models import AccessAttempt
from django.contrib.auth.models import User

from jobs.engine.system.first_run import setup_token
from tests.installation import PASSWORD

pytestmark = pytest.mark.django_db


def sign_up(client, token, name):
    fields = {"username": name, "password1": PASSWORD, "password2": PASSWORD}
    return client.post(f"/setup/{token}/", fields)


def test_the_link_makes_one_administrator(client):
    token = setup_token()
    sign_up(client, "wrong", "guess")
    assert sign_up(client, token, "first").url == "/"
    assert client.get("/").status_code == 200
    sign_up(client, token, "second")
    assert list(User.objects.values_list("username", "is_superuser")) == [("first", True)]


def test_a_weak_password_is_refused(client):
    fields = {"username": "a", "password1": "password", "password2": "password"}
    assert b"too common" in client.post(f"/setup/{setup_token()}/", fields).content


def test_the_login_page_points_to_the_link_without_showing_it(client):
    page = client.get("/login/").content.decode()
    assert "one-time link" in page
    assert setup_token() not in page


def test_a_poll_after_signing_out_sends_the_whole_page_to_the_login(client):
    headers = {"HX-Request": "true", "HX-Current-URL": "http://testserver/sources/1/"}
    assert client.get("/sources/1/", headers=headers)["HX-Redirect"].startswith(
        "/login/?next=%2Fsources"
    )


@pytest.mark.parametrize("host", ["testserver", "192.0.2.7:8000", "[2001:db8::7]", "web_1"])
def test_monitors_are_answered_under_any_name(client, host):
    assert client.get("/healthz", headers={"Host": host}).content == b"ok\n"
    assert client.get("/metrics", headers={"Host": host}).status_code == 401


@pytest.mark.parametrize(
    ("entry", "address"),
    [
        ("192.0.2.1", "192.0.2.1"),
        ("192.0.2.1:4711", "192.0.2.1"),
        ("2001:db8::1", "2001:db8::1"),
        ("[2001:DB8::1]", "2001:db8::1"),
        ("[2001:db8::1]:4711", "2001:db8::1"),
        ("2001:db8::1:50000", "2001:db8::1"),
        ("[::ffff:192.0.2.1]:4711", "192.0.2.1"),
        ("unknown", "127.0.0.1"),
    ],
)
def test_a_wrong_password_counts_against_the_proxys_client(client, settings, entry, address):
    settings.PROXIES = 1
    fields = {"username": "ada", "password": "wrong"}
    client.post("/login/", fields, headers={"X-Forwarded-For": f"198.51.100.9, {entry}"})
    assert AccessAttempt.objects.get().ip_address == address


def test_an_unknown_host_name_says_what_to_set(client):
    response = client.get("/login/", headers={"Host": "other.test"})
    assert (response.status_code, b"CRAWLADMIN_URL" in response.content) == (400, True)
