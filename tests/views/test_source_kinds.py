"""Choosing a source's kind, and the form of a kind that has no start addresses to type."""

import pytest
from django.contrib.auth.models import User

from jobs.engine.people import accounts
from jobs.models import ContentSource
from jobs.policy.common.roles import Role
from tests.installation import source_form
from tests.screen import Screen
from tests.views.shop import QUERY, database_form, make_shop
from tests.views.test_identities import signed_in

pytestmark = pytest.mark.django_db
NEW = "/sources/new/"
# Nothing is ever fetched from it.
SERVER = "postgresql://crawler@db.test/shop"


@pytest.fixture
def shop(settings, tmp_path):
    settings.FILE_ROOTS = [tmp_path]
    return make_shop(tmp_path)


def kind_of(screen):
    return screen.tree.css_first("#kind").attrs["data-kind"]


@pytest.mark.parametrize(
    ("query", "kind"),
    [("", "web"), ("kind=smb", "smb"), ("kind=nothing", "web"), (f"address={SERVER}", "database")],
)
def test_the_form_opens_with_a_kind_chosen(visit, query, kind):
    screen = visit(f"{NEW}?{query}")
    assert screen.value("[name=kind][checked]") == kind_of(screen) == kind


@pytest.mark.parametrize(
    ("typed", "chosen", "kind"),
    [
        ("s", "s3", "s3"),
        ("s3:", "s3", "s3"),
        ("/", "smb", "smb"),
        ("https://a.test", "smb", "web"),
        ("/srv", "web", "folder"),
        (SERVER, "web", "database"),
    ],
)
def test_only_an_evident_address_picks_another_kind(visit, typed, chosen, kind):
    sent = {"addresses": typed, "kind": chosen}
    assert kind_of(visit("/sources/suggest/", **sent)) == kind
    assert kind_of(visit("/sources/suggest/", **sent, **{"is-just-chosen": 1})) == chosen


def test_a_bare_name_makes_no_web_source_while_another_kind_is_chosen(visit):
    screen = visit(NEW, **source_form("bucket/prefix", kind="s3", shown_kind="s3", save_only=1))
    assert "look like s3://" in screen.text("#field-addresses .errorlist")
    assert (kind_of(screen), ContentSource.objects.count()) == ("s3", 0)


def test_without_scripts_a_button_shows_the_fields_of_a_kind(visit):
    screen = visit(NEW, **source_form(SERVER, kind="database", **{"show-kind": 1}))
    assert (kind_of(screen), screen.value("[name=url]")) == ("database", SERVER)
    assert not screen.text(".errorlist")


def test_hidden_fields_are_ignored(visit):
    stale = {"addresses": "https://a.test", "max_depth": 0, "subfolders": None}
    visit(NEW, **database_form(SERVER, save_only=1, **stale))
    source = ContentSource.objects.get()
    form = database_form(SERVER, kind=None, name="Shop", **stale)
    screen = visit(f"/sources/{source.pk}/edit/", **form)
    source.refresh_from_db()
    assert (source.name, source.kind) == ("Shop", "database")
    assert (source.max_depth, source.subfolders) == (None, True)
    assert "subfolders" not in screen.text()


def test_a_pasted_address_moves_to_its_setting(visit):
    screen = visit(NEW, **source_form(SERVER, kind="web"))
    assert (screen.value("[name=url]"), screen.text("[name=addresses]")) == (SERVER, "")
    visit(NEW, **source_form(SERVER, query=QUERY, save_only=1))
    assert ContentSource.objects.get().settings["url"] == SERVER


@pytest.mark.parametrize(
    "url", ["postgresql://u:walrus@7@db.test/shop", f"{SERVER}?password=walrus"]
)
def test_a_password_in_an_address_is_refused_and_not_shown_again(admin_client, url):
    forms = (source_form(url), database_form(url, url), source_form(url, kind="smb"))
    for form in forms:
        page = admin_client.post(NEW, form).text
        assert "errorlist" in page and "walrus" not in page
    assert "walrus" not in admin_client.get(NEW, {"address": url}).text


def test_only_the_same_query_on_one_database_is_called_a_twin(visit):
    queries = (QUERY, f"{QUERY} WHERE id > 1", QUERY)
    told = [visit(NEW, **database_form(SERVER, query=q, save_only=1)).text() for q in queries]
    assert ["starts there too" in text for text in told] == [False, False, True]


def test_django_admin_saves_a_source_that_has_no_start_addresses(visit, admin_client):
    visit(NEW, **database_form(SERVER, save_only=1))
    path = f"/admin/jobs/contentsource/{ContentSource.objects.get().pk}/change/"
    assert not visit(path).tree.css("[name=addresses], [name=subfolders], [name=max_depth]")
    form = database_form(SERVER, None, kind=None, name="Shop")
    assert admin_client.post(path, form).status_code == 302
    assert ContentSource.objects.get().name == "Shop"


def test_the_trial_shows_rows_as_documents(visit, shop, tmp_path):
    make_shop(tmp_path, [(n, f"Cup {n}", "", None, None, None) for n in (10, 11, 12, 12)])
    screen = visit(NEW, **database_form(shop, trial=1, password="walrus"))
    assert screen.text("#trial h3") == "Kettle Toaster Whisk Cup 10 Cup 11"
    first = screen.text("#trial .hit:first-of-type")
    for told in ("boils", "https://shop.test/kettle", "field:colour", "the person named alice"):
        assert told in first
    notes = screen.text("#trial .notice")
    assert "/12 is listed more than once" in notes and "Nobody has the name “alice”" in notes
    assert "folder" not in screen.text("#trial")
    assert screen.value("[name=password-kept]") and not ContentSource.objects.exists()


def test_the_trial_of_an_edit_saves_nothing_and_is_for_administrators(visit, shop):
    visit(NEW, **database_form(shop, save_only=1))
    path = f"/sources/{ContentSource.objects.get().pk}/edit/"
    form = database_form(shop, kind=None, trial=1, query=f"{QUERY} WHERE id = 2")
    assert visit(path, **form).text("#trial h3") == "Toaster"
    broken = visit(path, **form | {"query": f"{QUERY} WHERE price > 1"})
    assert "price" in broken.text("#trial [role=alert]")
    assert ContentSource.objects.get().settings["query"] == QUERY
    accounts.give_role(operator := User.objects.create(username="otto"), Role.OPERATOR)
    assert signed_in(operator).post(path, form).status_code == 403


def test_the_trial_sends_no_stored_password_to_another_server(visit, admin_client, shop):
    visit(NEW, **database_form(SERVER, password="walrus", save_only=1))
    path = f"/sources/{ContentSource.objects.get().pk}/edit/"
    screen = Screen(admin_client.post(path, database_form(shop, kind=None, trial=1)))
    assert "another server" in screen.text("#field-password .errorlist")
    assert not screen.text("#trial")
