import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from jobs.models import ContentSource, StartAddress
from tests.installation import source_form


def upload(text, encoding="utf-8"):
    return SimpleUploadedFile("list.csv", text.encode(encoding))


def starts():
    return list(StartAddress.objects.values_list("address", flat=True))


def test_an_uploaded_list_becomes_the_start_addresses_and_outlives_a_confirmation(visit, crawled):
    crawler = crawled({})
    address = f"/sources/{crawler.source.pk}/edit/"
    crawler.job.crawls.update(ending="finished")
    file = upload('Our sites\r\n\r\nName;URL\r\nA;"a.test/x"\r\nB;https://b.test\r\n', "utf-16")

    asked = visit(address, **source_form(crawler.address("/")), upload=file)
    typed = asked.tree.css_first("#id_addresses").text()
    visit(address, **source_form(typed), confirmed=asked.value("[name=confirmed]"))

    assert starts() == ["https://a.test/x", "https://b.test/"]


def test_bad_lines_of_an_upload_are_listed_by_number(visit):
    file = upload("https://a.test/\nftp://b.test/\n\nhttps://c.test/\nhtp://d.test\n")
    errors = visit("/sources/new/", **source_form(""), upload=file).tree.css("#id_upload_errors li")
    assert ([error.text()[:7] for error in errors], starts()) == (["Line 2:", "Line 5:"], [])


def test_a_long_list_is_kept_off_the_page_and_can_be_downloaded(visit, admin_client):
    addresses = [f"https://a.test/{number}" for number in range(2001)]
    visit("/sources/new/", **source_form("\n".join(addresses), save_only=1))
    source = f"/sources/{ContentSource.objects.get().pk}"
    assert visit(f"{source}/edit/").text("#id_addresses") == ""

    assert "Saved." in visit(f"{source}/edit/", **source_form("", name="Renamed")).text()

    assert admin_client.get(f"{source}/start-addresses.txt").text.split() == starts() == addresses


def test_a_folder_must_lie_under_a_root_even_through_a_link(visit, tmp_path, settings):
    (root := tmp_path.resolve() / "root").mkdir()
    (root / "link").symlink_to(tmp_path)
    settings.FILE_ROOTS = [root]
    for path in (tmp_path, root / "link", f"{root}/.."):
        page = visit("/sources/new/", **source_form(str(path)))
        assert f"is not under an allowed root ({root})" in page.text("#id_addresses_errors")
    assert str(root) in page.text("#kind")

    visit("/sources/new/", **source_form(str(root), open_as=r"\\files\share", save_only=1))

    assert starts() == [f"{root.as_uri()}/"]
    assert ContentSource.objects.get().settings["open_as"] == "file://files/share/"


@pytest.mark.parametrize(
    ("probe", "told"),
    [
        ("a.test/old/keep/1", "Crawl rule 1 (*/keep/*) includes it."),
        ("/old/1", "Left out. Crawl rule 2 (/old/) excludes it."),
        ("a.test/new", "No rule decides it"),
        ("b.test", "Left out. It is on another server"),
        ("ftp://a.test", "must start with http"),
    ],
)
def test_the_editor_says_which_unsaved_rule_decides_an_address(visit, probe, told):
    rules = {"rules-TOTAL_FORMS": 2, "rules-0-action": "include", "rules-0-pattern": "*/keep/*"}
    rules |= {"rules-1-action": "exclude", "rules-1-pattern": "/old/"}
    assert told in visit("/sources/judge/", **source_form("a.test", **rules), probe=probe).text(
        "body"
    )
