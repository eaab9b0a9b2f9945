"""A row whose readers say `person:NAME` is found by whoever has been given that name."""

import pytest
from django.contrib.auth.models import User

from jobs.models import Document, HistoryEntry
from tests.commands.test_crawl import run
from tests.screen import Screen
from tests.views.shop import QUERY, make_shop
from tests.views.test_identities import signed_in

pytestmark = [pytest.mark.slow, pytest.mark.django_db]


def test_only_an_assigned_name_counts_and_no_user_name(visit, tmp_path):
    def hits(user):
        return Screen(signed_in(user).get("/search/?q=boils")).text(".hit h2")

    entry = f"{{name: Shop, kind: database, url: '{make_shop(tmp_path)}', query: '{QUERY}'}}"
    (file := tmp_path / "shop.yaml").write_text(f"sources: [{entry}]")
    run("apply", str(file))
    run("crawl", "Shop")
    kettle = Document.objects.get(address__endswith="/products/1")
    impostor, alice = (User.objects.create(username=name) for name in ("alice", "a.smith"))
    assert not hits(impostor)
    access = visit(kettle.get_absolute_url()).text("#access")
    assert "allows the person named alice" in access and "Nobody has the name “alice”" in access
    assert "a user name does not count" in run("explain", kettle.address, "--as=alice")

    page = visit(f"/system/people/{alice.pk}/identities/", names=" person:ALICE \n\n")
    assert "the person named alice" in page.text("#identities")
    assert page.value("#id_names_known option") == "a.smith"
    assert (hits(alice), hits(impostor)) == ("Kettle", "")
    assert "Nobody" not in visit(kettle.get_absolute_url()).text("#access")
    assert HistoryEntry.objects.get(subject="a.smith").differences == [["names", "", "alice"]]
