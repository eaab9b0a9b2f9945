"""Adding recognised text to the documents that have the scan."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from jobs.engine.core.unit_of_work import UnitOfWork
from jobs.models import Document, ScanUse
from jobs.models.scan import ScanStage
from jobs.policy.addresses.identity import digest
from jobs.policy.content.results import Page
from jobs.policy.content.scans import with_recognised
from jobs.store import documents, scans

_CHUNK = 100


def completed(document: Document, page: Page, uses: Sequence[ScanUse]) -> Page:
    """The page with the text of the READY uses, which become DONE. The caller stores all three.

    `uses` are all those of the document's version.
    """
    recognised = []
    for use in uses:
        if use.stage == ScanStage.READY:
            new = {n: text for n, text in use.scan.recognised.items() if n not in use.added}
            recognised.append((use.name, new))
            use.stage, use.added = ScanStage.DONE, sorted([*use.added, *new])
    if recognised:
        text, structure = with_recognised(page.text, page.structure, recognised)
        page = replace(page, text=text, structure=structure)
    # Two scans with the same stamp and title are no copies, as long as that is all they say.
    unread = [use.scan.key for use in uses if use.stage != ScanStage.DONE or use.scan.problem]
    key = page.content_key
    document.content_key = digest(f"{key} {unread}") if key and unread else key
    return page


def add_ready(work: UnitOfWork) -> None:
    """Gives a chunk of the job's documents the text that has been recognised since their fetch."""
    ready = scans.ready().filter(job=work.job)
    ids = set(ready.values_list("document", flat=True)[:_CHUNK])
    by_document = defaultdict(list)
    for use in scans.uses().filter(document__among=ids).select_related("scan").order_by("id"):
        by_document[use.document_id].append(use)
    finished = [use for own in by_document.values() for use in own if use.stage == ScanStage.READY]
    stored, changed = documents.read_texts(ids), {}
    for document in work.load(Document.objects.filter(id__among=ids)):
        page = completed(document, stored[document.pk], by_document[document.pk])
        if page.text != stored[document.pk].text:
            changed[document.pk] = page
            if document.indexed:
                work.index(document)
    documents.write_texts(changed)
    ScanUse.objects.bulk_update(finished, ["stage", "added"])
    work.recount()
