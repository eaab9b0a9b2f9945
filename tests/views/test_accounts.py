import pytest
from django.contrib.auth.models import User

from jobs.engine.first_run import setup_token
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


def test_healthz_is_open(client):
    assert client.get("/healthz").content == b"ok\n"


def test_an_unknown_host_name_says_what_to_set(client):
    response = client.get("/login/", headers={"Host": "other.test"})
    assert (response.status_code, b"CRAWLADMIN_URL" in response.content) == (400, True)
