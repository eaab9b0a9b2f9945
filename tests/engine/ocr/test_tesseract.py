"""OCR with the real Tesseract, under the `crawl` command and under `serve`."""

import json
import shutil
from email.message import EmailMessage

import pytest
from PIL import Image

from jobs.models import DocumentText, Scan, ScanBody
from tests.commands.test_crawl import crawl, run
from tests.engine.ocr.conftest import site_of
from tests.installation import eventually
from tests.pdfs import encoded, picture, scanned

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not shutil.which("tesseract"), reason="Tesseract is not installed."),
]


def test_the_command_waits_for_scans_and_images_of_each_kind(db, tmp_path, limit):
    limit(ocr_megapixels=1)
    (upright := Image.Exif())[0x0112] = 6
    deep = picture("Deep grey").convert("I").point(lambda value: value * 200 + 9000).convert("I;16")
    files = {
        "stamped.pdf": scanned("Annual meeting", "Second sheet", stamp="Page stamp"),
        "clear.png": encoded(picture("Clear paper", mode="RGBA", paper=(0, 0, 0, 0)), "PNG"),
        "turned.jpg": encoded(
            picture("Turned photo").rotate(90, expand=True), "JPEG", exif=upright
        ),
        "fax.tif": encoded(picture("First fax"), "TIFF", save_all=True, append_images=[deep]),
        "huge.png": encoded(Image.new("1", (3000, 3000)), "PNG"),
    }
    (share := tmp_path / "share").mkdir()
    for name, body in files.items():
        (share / name).write_bytes(body)
    source = {"name": "share", "start_addresses": [str(share)]}
    for file_types in (["other"], ["other", "pdf", "image"]):
        configuration = {"sources": [source | {"file_types": file_types}]}
        (tmp_path / "sources.yaml").write_text(json.dumps(configuration))
        run("apply", str(tmp_path / "sources.yaml"))
        assert not Scan.objects.exists()
        assert not json.loads(run("crawl", "--json", "share"))["failed"]
    assert dict(DocumentText.objects.values_list("title", "text")) == {
        "Minutes": "Page stamp\nAnnual meeting\nPage stamp\nSecond sheet",
        "clear.png": "Clear paper",
        "turned.jpg": "Turned photo",
        "fax.tif": "First fax\nDeep grey",
        "huge.png": "",
    }
    assert Scan.objects.exclude(problem="").get().size == len(files["huge.png"])


def test_a_scan_in_a_private_mail_is_read_and_stays_private(db, tmp_path):
    (mail := EmailMessage()).set_content("Attached.")
    mail.add_attachment(scanned("Annual salary"), "application", "pdf", filename="scan.pdf")
    (tmp_path / "pay.eml").write_bytes(bytes(mail))
    (tmp_path / "pay.eml").chmod(0o600)
    run("crawl", str(tmp_path))
    (document,) = map(json.loads, run("export").splitlines())
    assert document["text"] == "Attached.\nscan.pdf\nAnnual salary"
    assert document["access"] != "everyone" and not ScanBody.objects.exists()


def test_the_time_limit_ends_the_wait_and_the_next_run_goes_on(db, serve_site, tesseract):
    tesseract.on_call(2, "sleep 60")
    origin = serve_site(site_of(a=scanned("x", "y"))).origin
    assert crawl(origin, "--time-limit=3")["finished"]
    assert not Scan.objects.get().is_finished
    asked, kept = len(tesseract.calls), len(Scan.objects.get().texts)
    tesseract.install()
    crawl(origin)
    assert Scan.objects.get().is_finished
    assert len(tesseract.calls) - asked == 2 - kept


def test_a_worker_recognises_what_was_crawled_without_tesseract(installation, serve_site):
    origin = serve_site(site_of(a=scanned("Annual meeting"))).origin
    assert installation.run("crawl", "--delay=0", origin, PATH="").returncode == 0
    installation.serve("--workers=1")
    eventually(lambda: "Annual meeting" in [found["text"] for found in installation.export()], 90)
