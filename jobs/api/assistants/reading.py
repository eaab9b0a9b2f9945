"""The tool `read_document`."""

import datetime
from urllib.parse import unquote

from pydantic import BaseModel, Field

from jobs.api.assistants import excerpts
from jobs.api.assistants.tools import AssistantTool, Line, ToolArguments, ToolRefusal
from jobs.engine.core import address_lookup
from jobs.models import Document, DocumentText, SearchEntry
from jobs.policy.addresses.readable import readable
from jobs.policy.addresses.urls import AddressError, is_web, route_of
from jobs.policy.common.job_states import JobState
from jobs.policy.content.markdown import markdown_of
from jobs.policy.content.structure import Block, blocks
from jobs.policy.search.filters import day_of
from jobs.store.deliveries import output_key
from jobs.store.trimming import Trimming
from jobs.views.shared import LARGEST_ID

PART_LENGTH = 12_000
_MOST_HEADINGS = 100
_LONGEST_HEADING = 200


class ReadArguments(ToolArguments):
    document: int | None = Field(None, ge=0, le=LARGEST_ID, description="The id in a hit.")
    address: Line = Field(
        "", description="In place of the id. With a #fragment, only that section or page is read."
    )
    section: Line = Field(
        "", description="A heading or its anchor: reads only that section, with its subsections."
    )
    page: int | None = Field(None, ge=1, description="Reads only that page of a PDF.")
    part: int = Field(1, ge=1, description="Which part, if the text has several.")


class OutlineEntry(BaseModel):
    heading: str
    level: int
    anchor: str = ""


class DocumentPart(BaseModel):
    document: int
    title: str
    link: str = Field(description="The document's address.")
    source: str
    type: str
    date: datetime.date | None = None
    is_whole: bool = Field(description="False: `markdown` is only a section, a page or a part.")
    part: int
    parts: int = Field(description="How many parts the text that was asked for has.")
    outline: list[OutlineEntry] = Field(
        [], description=f"Up to {_MOST_HEADINGS} headings, with the first of several parts."
    )
    markdown: str


def read(visible: Trimming, asked: ReadArguments) -> DocumentPart:
    if (asked.document is None) == (not asked.address):
        raise ToolRefusal("Give either `document` or `address`.")
    if asked.section and asked.page:
        raise ToolRefusal("Give `section` or `page`, and not both.")
    document, entry, stored = _opened(visible, asked)
    whole = list(blocks(stored.text, stored.structure))
    chosen = _chosen(whole, asked)
    parts = excerpts.in_parts(markdown_of(chosen), PART_LENGTH)
    if asked.part > len(parts):
        raise ToolRefusal(f"The last part is {len(parts)}.")
    return DocumentPart(
        document=document.pk,
        title=stored.title or readable(entry.address),
        link=entry.address,
        source=document.job.source.name,
        type=str(stored.properties.get("type", "")),
        date=day_of(stored.properties.get("date")),
        is_whole=len(parts) == 1 and len(chosen) == len(whole),
        part=asked.part,
        parts=len(parts),
        outline=_outline(chosen) if asked.part == 1 < len(parts) else [],
        markdown=parts[asked.part - 1],
    )


def _opened(visible: Trimming, asked: ReadArguments) -> tuple[Document, SearchEntry, DocumentText]:
    """Only what the reader could find by searching. All else is answered alike."""
    ids = _ids_at(visible, asked.address) if asked.document is None else [asked.document]
    found = visible.rows(Document.objects.filter(id__among=ids, indexed=True))
    # With its text in one statement, so that the text is the one that the rule belongs to.
    found = found.exclude(job__state=JobState.DELETING).select_related("job__source", "content")
    for document in found.filter(content__isnull=False).order_by("id"):
        key = output_key(document.job.source.uuid, document.lasting_key)
        if entry := SearchEntry.objects.filter(key=key).only("address").first():
            return document, entry, document.content
    raise ToolRefusal("There is no such document among those that you may open. Search for it.")


def _ids_at(visible: Trimming, typed: str) -> list[int]:
    try:
        address = address_lookup.read_address(typed)
    except AddressError as error:
        raise ToolRefusal(str(error)) from None
    places = address_lookup.find(address, visible=visible)
    return [address_lookup.indexed_for(one.document).pk for one in places if one.document]


def _chosen(whole: list[Block], asked: ReadArguments) -> list[Block]:
    """A fragment that names no section leads to the whole document, as it does in a browser."""
    if asked.page:
        if found := excerpts.page(whole, asked.page):
            return found
        raise ToolRefusal(f"The document has no text on a page {asked.page}.")
    if asked.section:
        if found := excerpts.section(whole, asked.section):
            return found
        headings = ", ".join(f"“{entry.heading}”" for entry in _outline(whole)) or "none"
        raise ToolRefusal(f"The document has no such section. Its headings are: {headings}.")
    has_anchor = is_web(asked.address) and not route_of(asked.address)
    fragment = unquote(asked.address.partition("#")[2]) if has_anchor else ""
    return excerpts.at_fragment(whole, fragment) or whole


def _outline(chosen: list[Block]) -> list[OutlineEntry]:
    return [
        OutlineEntry(heading=one.lines[0][:_LONGEST_HEADING], level=one.depth, anchor=one.label)
        for one in excerpts.main_headings(chosen, _MOST_HEADINGS)
    ]


TOOL = AssistantTool(
    "read_document",
    "Read a document",
    "Gives the text of a document that `search` can find, as Markdown, as it was last crawled. "
    "Name it by its id or by its address. A hit's `link` as the address gives just the section "
    f"that matched. A long text comes in parts of up to {PART_LENGTH:,} characters, the first "
    "with an outline: ask for a `section` of that rather than for every part. This fetches "
    "nothing from the web.",
    ReadArguments,
    DocumentPart,
    read,
)
