"""Reads a notes service. It uses only what docs/connectors.md calls public."""

from datetime import timedelta
from urllib.parse import unquote, urlsplit

import aiohttp
from django import forms

from jobs.connectors.base import Connector, Failed, Missing, NotModified, Traits, download, listing
from jobs.fields import Secret


class Notes(Connector):
    label = "Notes"
    schemes = ("notes",)
    example = "notes://notes.example.com/Handbook/"
    traits = Traits(lists_completely=True, is_paced=True)
    settings = {
        "token": Secret("Access token", "From your profile in the notes service.", required=True),
        "page_size": forms.IntegerField(label="Page size", initial=50, min_value=1, max_value=500),
    }
    needs_no_full_crawl = ("page_size",)

    def display_address(self, address):
        server, _, path = address.removeprefix("notes://").partition("/")
        return f"http://{server}/read/{path}"

    def stored_address(self, displayed):
        server, found, path = displayed.removeprefix("http://").partition("/read/")
        return f"notes://{server}/{path}" if found else displayed

    def open(self, context):
        super().open(context)
        bearer = {"Authorization": f"Bearer {self.values['token']}"}
        self.session = aiohttp.ClientSession(headers=bearer)

    async def close(self):
        await self.session.close()

    async def fetch(self, address, known, gate):
        if address.endswith("/"):
            return await self._read_notebook(address, gate)
        note = await self._ask("note", address, gate)
        if not isinstance(note, dict):
            return note
        if note["revision"] == known.etag:
            return NotModified()
        return download(address, note["text"].encode(), note["revision"], "text/plain")

    async def _read_notebook(self, address, gate):
        notes, notebooks, cursor = {}, [], ""
        while cursor is not None:
            size = self.values["page_size"]
            page = await self._ask("notebook", address, gate, limit=size, cursor=cursor)
            if not isinstance(page, dict):
                return page
            for item in page["items"]:
                if item["type"] == "note":
                    notes[item["title"]] = item["revision"]
                else:
                    notebooks.append(item["title"])
            cursor = page["next"]
        return listing(address, notes, notebooks)

    async def _ask(self, resource, address, gate, **query):
        """The service's JSON or, if it gave none, what `fetch` should return."""
        parts = urlsplit(address)
        url, query["path"] = f"http://{parts.netloc}/api/{resource}", unquote(parts.path)
        try:
            async with (
                gate.request(address) as ticket,
                self.session.get(url, params=query, allow_redirects=False) as reply,
            ):
                match reply.status:
                    case 200:
                        return await reply.json()
                    case 401:
                        return Failed("The notes service refused the token.", refused=True)
                    case 404:
                        return Missing()
                    case 429:
                        wait = timedelta(seconds=int(reply.headers["Retry-After"]))
                        ticket.answered(429, self.context.now() + wait)
                return Failed(f"The notes service answered {reply.status}.", of_host=True)
        except aiohttp.ClientError:
            return Failed(f"{parts.netloc} cannot be reached.", of_host=True)
