"""With default settings, an application is indexed whole, and later only what changes is found."""

import json
from dataclasses import replace

import pytest

pytestmark = [pytest.mark.slow, pytest.mark.process]


class Application:
    """A served application, and the source that crawls it."""

    def __init__(self, installation, site):
        self.installation, self.site = installation, site

    def crawl(self):
        """The summary, and the indexed documents by path."""
        command = ("crawl", f"{self.site.origin}/", "--delay=0", "--json")
        # These pages take seconds to render, and many times that on a busy machine.
        result = self.installation.run(*command, CRAWLADMIN_MAX_RENDER_SECONDS="120")
        assert result.returncode == 0, result.stderr
        summary = json.loads(result.stdout)
        assert summary["finished"]
        assert summary["failed"] == 0, result.stderr
        exported = self.installation.export()
        return summary, {found["url"].removeprefix(self.site.origin): found for found in exported}

    def is_indexed_as(self, phrases, on_every_page=None):
        """`phrases` has the path of each document, with words that no other document has."""
        _, self.documents = self.crawl()
        assert self.documents.keys() == phrases.keys()
        for path, phrase in phrases.items():
            expected = phrases.keys() if phrase == on_every_page else {path}
            assert holders(self.documents, phrase) == expected, phrase
        assert holders(self.documents, "Please wait") == holders(self.documents, "Loading") == set()

    def is_rechecked_without_rendering(self):
        summary, documents = self.crawl()
        assert documents == self.documents
        assert changes(summary) == {}
        assert summary["rendered"] == 0

    def edit_changes_only(self, path, file, old, new):
        answer = self.site.pages[file]
        self.site.pages[file] = replace(answer, body=answer.body.decode().replace(old, new))
        summary, documents = self.crawl()
        assert documents.keys() == self.documents.keys()
        assert {key for key in documents if documents[key] != self.documents[key]} == {path}
        assert documents[path]["text"] == self.documents[path]["text"].replace(old, new)
        assert changes(summary) == {"changed": 1}


def holders(documents, phrase):
    return {path for path, document in documents.items() if phrase in document["text"]}


def changes(summary):
    return {name: summary[name] for name in ("added", "changed", "removed") if summary[name]}


def test_docsify(installation, serve_site, docsify):
    """A link to a heading, such as `#/guide/mooring?id=lines`, makes no document of its own."""
    application = Application(installation, serve_site(docsify))
    application.is_indexed_as(
        {
            "/": "serves every skipper",
            "/#/contact": "the yellow house",
            "/#/guide/": "A visit has three steps",
            "/#/guide/arriving": "green buoys to starboard",
            "/#/guide/mooring": "two springs and four fenders",
            "/#/guide/safety/fire": "An extinguisher hangs",
            "/#/reference/fees": "Up to ten metres",
            "/#/reference/tides": "forty minutes later",  # it is not in the sidebar
        }
    )
    application.is_rechecked_without_rendering()
    # The search plugin loads this file on every page.
    application.edit_changes_only("/#/guide/mooring", "/guide/mooring.md", "four", "six")


def test_react_with_a_router(installation, serve_site, react):
    """The router redirects `/vessels` to `/ships`."""
    application = Application(installation, serve_site(react))
    application.is_indexed_as(
        {
            "/": "keep the islands supplied",
            "/history": "one borrowed barge",
            "/ships": "Three hulls are in service",
            "/ships/puffin": "ninety passengers",
            "/ships/tern": "the post and the doctor",
            "/ships/walrus": "breaks the ice in February",
        }
    )
    assert application.documents["/ships/tern"]["title"] == "Tern"
    application.is_rechecked_without_rendering()
    application.edit_changes_only("/ships/walrus", "/data/ships/walrus.json", "February", "March")


def test_swagger_ui(installation, serve_site, swagger_ui):
    """An operation's route unfolds that operation. A tag's route is a copy of the first page."""
    application = Application(installation, serve_site(swagger_ui))
    introduction = "Agents reserve a place at the quay"
    application.is_indexed_as(
        {
            "/": introduction,
            "/#/berths/listBerths": "The deepest ones come first",
            "/#/bookings/addBooking": "lapses after six hours",
        },
        on_every_page=introduction,
    )
    application.is_rechecked_without_rendering()
    application.edit_changes_only("/#/bookings/addBooking", "/openapi.json", "six", "twelve")
