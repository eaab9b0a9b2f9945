import contextlib
import os
import shutil
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, HTTPServer

import pptx
import pytest

from tests.extract.test_documents_files import ole, read, saved

pytestmark = pytest.mark.slow

DOC = ole({"WordDocument": b""})


@pytest.fixture
def hanging_soffice(tmp_path, monkeypatch):
    """A pipe that gives "started", and ends when the program and its child have ended."""
    os.mkfifo(pipe := tmp_path / "pipe")
    program = tmp_path / "soffice"
    program.write_text(f"#!/bin/sh\nexec >'{pipe}'\nsleep 600 &\necho started\nwait\n")
    program.chmod(0o700)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.defpath}")
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    return pipe


@contextlib.contextmanager
def reader(seconds):
    code = (
        "from jobs.extract.documents import RawFile, read_document; import sys;"
        "from jobs.policy.common.limits import Limits;"
        f"print(read_document('doc', RawFile({DOC!r}, Limits(extract_seconds={seconds}))))"
    )
    with subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE) as process:
        yield process


def test_a_hanging_conversion_is_ended(hanging_soffice, tmp_path):
    with reader(0.4) as process, hanging_soffice.open() as pipe:
        assert pipe.read() == "started\n"
        assert b"CRAWLADMIN_MAX_EXTRACT_SECONDS" in process.stdout.read()
    assert not list(tmp_path.glob("crawladmin-*"))


def test_a_conversion_does_not_outlive_a_killed_helper(hanging_soffice):
    with reader(600) as process, hanging_soffice.open() as pipe:
        assert pipe.readline() == "started\n"
        process.kill()
        assert pipe.read() == ""


def test_without_libreoffice_the_note_asks_for_it(monkeypatch):
    monkeypatch.setattr(shutil, "which", lambda _: None)
    text, _, note, _ = read(DOC)
    assert not text
    assert note.startswith("LibreOffice is needed")
    assert note.endswith("so it is indexed by its name.")


@pytest.fixture
def picture():
    """A picture's address, and the requests that were made for it."""
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def log_message(self, *_):
            requests.append(self.requestline)

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield f"http://127.0.0.1:{server.server_port}/a.png", requests
        server.shutdown()


def slides():
    source = pptx.Presentation()
    source.slides.add_slide(source.slide_layouts[5]).shapes.title.text = "Plan"
    source.core_properties.title = "Plan"
    return saved(source)


@pytest.mark.skipif(not shutil.which("soffice"), reason="LibreOffice is not installed")
def test_old_formats_are_converted_without_fetching_their_links(tmp_path, picture):
    address, requests = picture
    page = f'<title>Plan</title><p>Plan<img src="{address}"><table><tr><td>cell</table>'
    (tmp_path / "a.html").write_text(f"<!DOCTYPE html><html>{page}</html>")
    (tmp_path / "a.pptx").write_bytes(slides())

    def save(source, old, export_filter):
        command = ["soffice", f"-env:UserInstallation={tmp_path.as_uri()}/{old}", "--convert-to"]
        subprocess.run([*command, f"{old}:{export_filter}", source], cwd=tmp_path, check=True)
        return (tmp_path / f"a.{old}").read_bytes()

    bodies = [save("a.html", "doc", "MS Word 97"), save("a.pptx", "ppt", "MS PowerPoint 97")]
    assert requests
    requests.clear()
    with ThreadPoolExecutor() as pool:  # each start of LibreOffice takes two seconds
        doc, ppt = pool.map(read, bodies)
    assert (doc.text, ppt.text) == ("Plan\ncell", "Plan")
    assert doc.metadata["title"] == ppt.metadata["title"] == ["Plan"]
    assert not requests
