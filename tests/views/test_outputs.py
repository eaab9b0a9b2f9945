from jobs.engine.manage import outputs
from jobs.models import Output
from tests.outputs.places import InFolder
from tests.site import fan, html

USUAL = {"batch_documents": 1000, "batch_mb": 8, "audit_every": "24"}


def test_an_output_is_added_audited_repaired_and_deleted(crawled, visit, settings, tmp_path):
    settings.OUTPUT_ROOTS = [tmp_path]
    crawler, place = crawled(fan(2)), InFolder(tmp_path / "out")
    form = {"name": "files", "sources": crawler.job_id, **place.settings, **USUAL}
    assert "It works." in visit("/outputs/new/folder/", test=1, **form).text("#tested")
    assert "Catching up" in visit("/outputs/new/folder/", **form).text("#now")
    crawler.settle()
    page = Output.objects.get(name="files").get_absolute_url()
    place.put(place.key_of(crawler.address("/1")))
    visit(page, action="audit")
    crawler.settle()
    assert "It differs from what it should hold" in visit(page).text("#now")
    visit(page, action="repair")
    crawler.settle()
    visit(f"{page}delete/", sure=1)
    crawler.crawl({"/": html("alone")})
    assert (len(place.held()), outputs.living().count()) == (3, 1)


def test_a_screen_cannot_write_to_any_folder(visit, tmp_path):
    screen = visit("/outputs/new/folder/", name="files", path=str(tmp_path), **USUAL)
    assert screen.text("h1") == "Add an output · Folder of JSON Lines"
    assert "CRAWLADMIN_OUTPUT_ROOTS" in screen.text("#id_path_errors")


def test_a_stored_secret_does_not_follow_to_another_server(visit):
    form = {"name": "engine", "url": "https://one.test", "index": "docs", **USUAL}
    visit("/outputs/new/opensearch/", token="secret", **form)
    path = f"{Output.objects.get(name='engine').get_absolute_url()}edit/"
    screen = visit(path, **form | {"url": "https://two.test"})
    assert "stored for another server" in screen.text("#id_token_errors")
