"""The contract, for web sites and folders."""

import html
import os
from pathlib import Path
from urllib.parse import quote, unquote

import pytest

from tests.connectors.contract import ConnectorContract, Place, PlaceOnDisk
from tests.site import Answer, error


class WebPlace(Place):
    """Text files, and a home page that links to them all."""

    def __init__(self, serve_site):
        self.documents, self.downloads, self.is_down = {}, [], False
        self.site = serve_site({"/": self.answer})
        self.start = f"{self.site.origin}/"

    def answer(self, request):
        path = unquote(request.path[1:])
        if self.is_down:
            return error(500)
        if not path:
            links = "".join(f'<a href="{html.escape(quote(p))}">x</a>' for p in self.documents)
            return Answer(f"<title>Home</title><nav>{links}</nav><p>Welcome.")
        if path not in self.documents:
            return error(404)
        self.downloads.append(path)
        return Answer(self.documents[path], headers={"Content-Type": "text/plain"})

    def put(self, path, text):
        self.documents[path], self.site.pages[f"/{quote(path)}"] = text, self.answer

    def delete(self, path):
        del self.documents[path]

    def go_down(self):
        self.is_down = True

    def come_back(self):
        self.is_down = False


class FolderPlace(PlaceOnDisk):
    def __init__(self, folder, monkeypatch):
        self.folder, self.downloads, self.start = folder, [], f"{folder.as_uri()}/"
        folder.mkdir()
        real, folders = os.open, {}

        def noting(path, flags, *arguments, **options):
            whole = folders.get(options.get("dir_fd"), Path()) / os.fsdecode(path)
            if flags & os.O_NONBLOCK and whole.is_relative_to(folder):
                self.downloads.append(str(whole.relative_to(folder)))
            folders[handle := real(path, flags, *arguments, **options)] = whole
            return handle

        monkeypatch.setattr(os, "open", noting)

    def go_down(self):
        self.folder.rename(self.folder.with_name("away"))

    def come_back(self):
        self.folder.with_name("away").rename(self.folder)


class TestWeb(ConnectorContract):
    @pytest.fixture
    def place(self, serve_site):
        return WebPlace(serve_site)


class TestFolder(ConnectorContract):
    @pytest.fixture
    def place(self, tmp_path, monkeypatch):
        return FolderPlace(tmp_path.resolve() / "share", monkeypatch)
