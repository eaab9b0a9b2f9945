import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from jobs.engine.manage import quotas
from jobs.engine.run import tick
from jobs.models import Quota
from tests.crawler import set_quotas
from tests.site import fan


def stored():
    return [str(quota) for quota in Quota.objects.all()]


def test_the_list_shows_use_what_waits_the_next_fetch_and_matches(visit, crawler_of, clock):
    crawler = crawler_of(fan(9))
    site = crawler.site.origin[7:]
    assert "No site has a quota" in visit("/quotas/").text()
    visit("/quotas/new/", site=site, kind="limit", per_hour=4)
    crawler.start()
    crawler.work()
    clock.skip(seconds=30)
    crawler.settle()

    row = visit("/quotas/").text("tbody tr")

    assert row.startswith(f"{site} 4 of 4 Free in 59 min")
    assert row.endswith(" 6 10 Edit")
    job = visit(crawler.source.get_absolute_url())
    assert f"Waiting for the quota of {site} until " in job.text("#now")
    assert f"6 addresses wait for the quota of {site}" in job.text("#notices")
    assert "4 of 4 fetches used" in visit(crawler.document("/9").get_absolute_url()).text()


def test_known_addresses_follow_crawls_and_deletions(visit, crawler_of, clock):
    def known():
        clock.skip(seconds=1)
        quotas.count_matches(60)
        return visit("/quotas/").text("td[data-label=Known]")

    crawler = crawler_of(fan(11))
    set_quotas(f"{crawler.site.origin}#100", f"{crawler.site.origin}/1#100")
    assert known() == "0 0"
    crawler.crawl()
    assert known() == "12 3"
    crawler.crawl(fan(10))
    assert known() == "11 2"
    visit(f"/sources/{crawler.source.pk}/delete/", sure=1)
    crawler.settle()
    assert known() == "0 0"


def test_a_large_count_rests_and_shows_the_last_figure_or_what_waits(
    visit, crawler_of, clock, monkeypatch
):
    def figures():
        return visit("/quotas/").text("td.number[data-label]")

    monkeypatch.setattr(quotas, "_ADDRESSES_FOR_A_SECONDS_REST", 0.01)
    monkeypatch.setattr(quotas, "_ADDRESSES_A_STEP", 3)
    crawler = crawler_of(fan(9))
    visit("/quotas/new/", site=crawler.site.origin, kind="limit", per_hour=4)
    crawler.start()
    crawler.work()
    clock.skip(seconds=30)
    crawler.settle()
    assert (tick.wake_ups(clock.now()).count_matches, figures()) == (False, "6 6")
    clock.skip(minutes=20)
    assert tick.wake_ups(clock.now()).count_matches
    assert (quotas.count_matches(0), figures()) == (True, "6 6")
    assert (quotas.count_matches(60), figures()) == (False, "6 10")


def test_a_new_line_shows_what_waits_in_a_job_that_is_held_up(visit, crawler_of, clock):
    crawler = crawler_of(fan(9))
    set_quotas(f"{crawler.site.origin}#4")
    crawler.start()
    crawler.work()
    clock.skip(seconds=30)
    crawler.settle()
    visit("/quotas/new/", site="127.0.0.1", kind="limit", per_hour=50)
    crawler.settle()
    assert visit("/quotas/").text("td.number[data-label]") == "6 10 6 10"


def test_saving_a_list_shows_how_many_addresses_each_line_matches(visit, crawled):
    site = crawled(fan(11)).site.origin
    asked = visit("/quotas/list/", text=(text := f"{site} # 5\r\n{site}/1\r\n"))
    assert "It disallows 1 site for all jobs" in asked.text()
    saved = visit("/quotas/list/", text=text, confirmed=asked.value("[name=confirmed]"))
    assert "Saved 2 lines: 2 added" in saved.text()
    assert saved.text("td[data-label=Known]") == "12 3"


def test_an_upload_takes_the_place_of_the_list_once_deletions_are_confirmed(visit):
    set_quotas("old.test#1")
    file = SimpleUploadedFile("sites.txt", "NEW.test#2\r\n".encode("utf-16"))

    asked = visit("/quotas/list/", text="old.test#1", file=file)
    assert "leaves out 1 line" in asked.text()
    assert stored() == ["old.test#1"]

    visit("/quotas/list/", text=asked.text("textarea"), confirmed=asked.value("[name=confirmed]"))
    assert stored() == ["new.test#2"]


def test_the_encoding_of_an_uploaded_site_is_not_guessed(visit):
    file = SimpleUploadedFile("sites.txt", "a.test/żółw/#1".encode("cp1250"))
    assert "Save the list as UTF-8" in visit("/quotas/list/", file=file).text("#id_text_errors")

    data = "# für Müller\n".encode("cp1252") + "a.test/bücher/#1".encode()
    visit("/quotas/list/", file=SimpleUploadedFile("sites.txt", data))
    assert stored() == ["a.test/bücher/#1"]


def test_a_bad_list_is_kept_on_the_page_and_nothing_is_saved(visit):
    file = SimpleUploadedFile("sites.txt", b"a.test#1\nb.test#<b>\n")
    page = visit("/quotas/list/", text="", file=file)
    assert "Line 2: “<b>” after the #" in page.text("#id_text_errors")
    assert (page.text("textarea"), stored()) == ("a.test#1 b.test#<b>", [])


@pytest.mark.parametrize(
    ("changes", "field", "cause"),
    [
        ({"per_hour": ""}, "per_hour", "Give a number"),
        ({"per_hour": -1}, "per_hour", "greater than or equal to 0"),
        ({"site": "https://www.A.test/"}, "site", "already listed, as a.test#1"),
        ({"site": "b.test#5"}, "site", "cannot hold a #"),
    ],
)
def test_a_bad_quota_is_refused_beside_its_field(visit, changes, field, cause):
    set_quotas("a.test#1")
    page = visit("/quotas/new/", **{"site": "b.test", "kind": "limit", "per_hour": 5} | changes)
    assert cause in page.text(f"#id_{field}_errors")
    assert stored() == ["a.test#1"]


def test_a_sources_settings_show_and_edit_the_quotas_that_touch_it(visit, crawler_of):
    crawler = crawler_of({})
    site, source = crawler.site.origin[7:], crawler.source.pk
    set_quotas(f"{site}/docs/#5", "127.0.0.1:1#5", "domain:other.test", "*.other.test", "*.txt$#1")
    shown = visit(f"/sources/{source}/edit/").text("#quotas strong")
    assert shown == f"{site}/docs/ *.txt$"
    assert visit(f"/quotas/new/?source={source}").value("#id_site") == site
    editor = f"/quotas/{Quota.objects.first().pk}/?source={source}"

    asked = visit(editor, **(fields := {"site": f"{site}/docs/", "kind": "disallow"}))
    assert "It disallows 1 site" in asked.text("#question")
    assert f"{site}/docs/#5" in stored()
    page = visit(editor, **fields, confirmed=asked.value("[name=confirmed]"))
    assert f"{site}/docs/: disallowed" in page.text("#quotas")

    assert visit(editor, delete=1).text("#quotas strong") == "*.txt$"
