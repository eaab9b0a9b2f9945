"""Connectors from other packages: the one in notes/, and the example of docs/connectors.md."""

import re
import shutil
import sys
from datetime import timedelta
from pathlib import Path
from urllib.parse import unquote

import pytest
from django.urls import reverse
from django.utils import timezone

from jobs.connectors import kinds
from jobs.engine.lifecycle import control
from jobs.models import Document, Host
from jobs.policy.common.job_states import Event
from tests.connectors.contract import DOCUMENTS, ConnectorContract, Source
from tests.connectors.notes_server import TOKEN, NotesService, Shelf, install, install_notes
from tests.installation import source_form
from tests.site import prose

MANUAL = Path(__file__).parents[2] / "docs" / "connectors.md"


@pytest.fixture
def site_packages(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    kinds.cache_clear()
    yield tmp_path
    kinds.cache_clear()


@pytest.fixture
def place(db, site_packages):
    install_notes(site_packages)
    with NotesService() as service:
        yield service


@pytest.mark.slow
class TestNotes(ConnectorContract):
    pass


def test_a_wrong_token_pauses_the_job(place, visit):
    (source := Source(place, DOCUMENTS)).crawl()
    place.token = "another"
    source.start()
    source.work()
    assert source.job.state == "paused"
    assert source.job.paused_because == "The notes service refused the token."
    assert source.texts() == DOCUMENTS
    page = f"/sources/{source.source.pk}/"
    assert visit(page).text(f".notice a[href='{page}edit/']") == "Correct the settings"


@pytest.mark.parametrize("is_first", [True, False])
def test_resume_reads_what_a_wrong_token_was_refused(place, is_first):
    source = Source(place, DOCUMENTS)
    if not is_first:
        source.crawl()
    place.token = "another"
    source.start()
    source.work()
    assert source.job.state == "paused"
    place.token = TOKEN
    control.send(source.job_id, Event.RESUME, timezone.now())
    source.work()
    crawl = source.job.last_crawl
    assert (source.job.state, crawl.ending, crawl.counts["failed"]) == ("idle", "finished", 0)
    assert source.texts() == DOCUMENTS


def test_a_job_whose_package_is_gone_says_what_to_do(place, site_packages, visit):
    (source := Source(place, DOCUMENTS)).crawl()
    shutil.rmtree(next(site_packages.glob("*.dist-info")))
    kinds.cache_clear()
    source.start()
    source.work()
    notice = visit(f"/sources/{source.source.pk}/").text(".notice.trouble")
    assert notice.endswith("Install the package and restart crawladmin, then resume the job.")
    assert source.job.indexed == len(DOCUMENTS)


def test_the_screens_promise_no_robots_txt(place, visit):
    Source(place, DOCUMENTS).crawl()
    assert "Not yet" not in visit("/hosts/").text("#hosts")
    assert "robots.txt" not in visit(Host.objects.get().get_absolute_url()).text()


def test_a_trial_names_what_has_no_title_by_its_address(place, visit):
    place.put("Rota", prose(1))
    form = source_form(place.start, trial=1, shown_kind="notes", **place.settings)
    assert visit("/sources/new/", **form).text("#trial h3") == f"{place.start} Rota"


def test_a_listing_whose_second_page_fails_removes_nothing(place):
    (source := Source(place, DOCUMENTS)).edit(page_size=1)
    source.crawl()
    place.later_pages_fail = True
    crawl = source.crawl()
    assert crawl.counts["failed"] and not (crawl.counts["removed"] or crawl.counts["held"])
    assert source.texts() == DOCUMENTS


def test_a_busy_service_is_left_alone_for_as_long_as_it_asks(place, clock):
    (source := Source(place, DOCUMENTS, connections=1)).crawl()
    place.put("a.txt", prose(4))
    place.retry_after = 600
    place.requests.clear()
    source.start()
    source.work()
    assert Host.objects.get().slowdown > 0
    place.retry_after = None
    clock.skip(minutes=9)
    source.work()
    assert len(place.requests) == 1
    clock.skip(minutes=2)
    Host.objects.update(slowdown=0)
    source.work()
    assert source.texts() == DOCUMENTS | {"a.txt": prose(4)}


def test_only_a_new_token_makes_a_full_crawl_due(place):
    (source := Source(place, DOCUMENTS)).crawl()
    source.edit(page_size=1)
    source.crawl()
    assert place.downloads == []
    place.token = "another"
    source.edit(token="another")
    source.crawl()
    assert sorted(place.downloads) == sorted(DOCUMENTS)


class CabinetServer(Shelf):
    scheme = "cabinet"
    settings = {"token": TOKEN}

    def answer(self, request):
        if request.headers["X-Token"] != TOKEN:
            return 401, {}, {}
        if request.path.startswith("/all"):
            first = int(request.path.partition("page=")[2] or 0)
            files = {path: revision for path, (revision, _) in sorted(self.documents.items())}
            page, following = dict(list(files.items())[first : first + 2]), first + 2
            return (
                200,
                {"files": page, "next": str(following) if following < len(files) else ""},
                {},
            )
        _, resource, path = unquote(request.path).split("/", 2)
        if resource == "list":
            children = self.children(path)
            files = {name: revision for name, revision in children.items() if revision}
            found = {"files": files, "folders": sorted(children.keys() - files.keys())}
            return (200, found, {}) if children else (404, {}, {})
        self.downloads.append(path)
        if path not in self.documents:
            return 404, {}, {}
        revision, text = self.documents[path]
        return 200, text, {"X-Version": revision}


@pytest.mark.slow
class TestTheManualsExample(ConnectorContract):
    @pytest.fixture(params=["Cabinet", "FlatCabinet"])
    def place(self, request, site_packages):
        def blocks(language):
            return "\n".join(re.findall(rf"(?s)```{language}\n(.*?)```", MANUAL.read_text()))

        (site_packages / "my_package.py").write_text(blocks("python"))
        install(site_packages, blocks("toml").replace("Cabinet", request.param))
        # The manual's example of an output has the same module name.
        sys.modules.pop("my_package", None)
        with CabinetServer() as server:
            yield server
        sys.modules.pop("my_package", None)


def test_a_listing_counts_as_a_check_of_an_unchanged_file(place, clock, admin_client):
    def shown():
        listed = admin_client.get(reverse("documents", args=[source.source.pk])).context["rows"]
        (at,) = [at for document, _, at in listed if document == file]
        assert admin_client.get(file.get_absolute_url()).context["checked_at"] == at
        return at

    (source := Source(place, DOCUMENTS)).crawl()
    file = Document.objects.get(address=source.address("team/b.txt"))
    clock.skip(hours=2)
    source.crawl()
    assert Document.objects.get(pk=file.pk).checked_at == file.checked_at
    assert (confirmed := shown()) > file.checked_at + timedelta(hours=1)

    clock.skip(hours=2)
    place.go_down()
    assert source.crawl().counts["failed"]
    assert shown() == confirmed
