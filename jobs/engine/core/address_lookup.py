"""Reading a typed address, and finding the jobs and documents that it belongs to."""

import re
import unicodedata
from collections import defaultdict
from typing import Literal, NamedTuple
from urllib.parse import quote, unquote

from django.conf import settings
from django.db.models import Exists, OuterRef, Q

from jobs.connectors import guarded, kind_for
from jobs.engine.core.profiles import profile_of
from jobs.models import CrawlRule, Document, DocumentText, HostCount, Job, StartAddress
from jobs.policy.addresses.urls import (
    AddressError,
    name_of,
    origin_of,
    resolve_route,
    server_of,
    typed_with_scheme,
    without_route,
)
from jobs.policy.common.job_states import JobState
from jobs.policy.common.limits import variable
from jobs.policy.scope.crawl_rules import Action
from jobs.policy.scope.file_types import type_by_ending
from jobs.store import links
from jobs.store.trimming import UNTRIMMED, Trimming

_MOST_ORIGINS = 200
_MOST_WITH_ONE_URL = 200
_MOST_STEPS = 10
# A path, a route, or what starts with a name that might be a server's.
_WITHOUT_SCHEME = re.compile(r"/(?!/)|#[/!]|(?P<name>[^/\\:?#~]+)(?:[/?#]|$)")
_ESCAPED_TWICE = re.compile(r"%25(?=[0-9A-F]{2})")
_ESCAPED_LETTERS = re.compile(r"%[0-7][0-9A-F]|([A-Za-z]?(?:%[89A-F][0-9A-F])+)")


class AddressMatch(NamedTuple):
    """A job's view of an address: its spelling there, and its document if the job has one."""

    job: Job
    address: str
    document: Document | None


def read_address(typed: str, source_id: int | None = None, visible: Trimming = UNTRIMMED) -> str:
    """Turns what a person typed into an address of any kind. Raises AddressError.

    If a source is given, a bare path is read as a path on its server or in its folder, and a bare
    route as one of its first start address.
    """
    if len(typed) > (most := settings.LIMITS.address_length):
        limit = f"{most:,} characters ({variable('address_length')})"
        raise AddressError(f"The address is longer than {limit}, so it is never crawled.")
    job = Job.objects.filter(source_id=source_id).first() if source_id else None
    if job and not job.source.is_installed:
        return typed_with_scheme(typed)
    if job and (within := _within(job, typed.strip())):
        known = (_documents([AddressMatch(job, one, None)], visible).get(job.pk) for one in within)
        found = sorted(filter(None, known), key=lambda one: (not one.indexed, not one.in_scope))
        origin = origin_of(found[0].address if found else within[0])
        return next(one for one in within if origin_of(one) == origin)
    return kind_for(typed).read_address(typed)


def _within(job: Job, typed: str) -> list[str]:
    """The addresses that a typed path may mean for the job, the likeliest first.

    The list is empty if the text is not a bare path.
    """
    if not (start := _WITHOUT_SCHEME.match(typed)):
        return []
    name = (start["name"] or "").lower()
    if not job.source.traits.follows_links:
        root = job.source.root
        return [root + quote(typed.removeprefix("./"))] if name and root else []
    starts = job.source.start_addresses.order_by("id").values_list("address", flat=True)
    if typed.startswith("#"):
        return [address for one in starts[:1] if (address := resolve_route(one, typed))]
    hosts = job.host_counts.order_by("host").values_list("host__origin", flat=True)
    origins = dict.fromkeys([*map(origin_of, starts[:_MOST_ORIGINS]), *hosts[:_MOST_ORIGINS]])
    is_a_file_name = name == without_route(typed).lower() and type_by_ending(
        f"http://server/{name}"
    )
    is_a_server = any(name_of(server_of(f"{origin}/")) == name for origin in origins)
    if is_a_server or ("." in name.strip(".") and not is_a_file_name):
        return []
    return [address for origin in origins if (address := resolve_route(f"{origin}/", typed))]


def find(
    address: str, source_id: int | None = None, visible: Trimming = UNTRIMMED
) -> list[AddressMatch]:
    """The jobs that know the address, or whose source names its server.

    With `source_id`, the result is that source's job, whether or not it knows the address.
    A document that is hidden from the reader counts as unknown.
    """
    jobs = Job.objects.exclude(state=JobState.DELETING).select_related("source", "crawl")
    jobs = jobs.filter(source_id=source_id) if source_id else jobs
    found = [
        AddressMatch(job, guarded.stored_address(job.source.connector, address), None)
        for job in jobs.order_by("source__name")
    ]
    known = _documents(found, visible)
    by_url = _opened_at(address, visible)
    for n, (job, own, _) in enumerate(found):
        if job.pk not in known and (document := by_url.get(job.pk)):
            found[n], known[job.pk] = AddressMatch(job, document.address, None), document
        may_differ = job.pk not in known and job.source.traits.ignores_case
        if may_differ and (document := _in_other_capitals(job, own)) and visible.sees(document):
            found[n], known[job.pk] = AddressMatch(job, document.address, None), document
    near = set(jobs.filter(_may_name(server_of(address))).values_list("pk", flat=True))

    def is_concerned(job: Job, own: str) -> bool:
        if own.partition(":")[0] not in job.source.connector.schemes:
            return False
        if job.source.root:
            return f"{own}/".startswith(job.source.root)
        return job.pk in near and profile_of(job).scope.names(own)

    return [
        AddressMatch(job, own, known.get(job.pk))
        for job, own, _ in found
        if source_id or job.pk in known or is_concerned(job, own)
    ]


def indexed_for(document: Document) -> Document:
    """The document that is indexed in place of a redirect or a copy."""
    for _ in range(_MOST_STEPS):
        key = None if document.indexed else document.copy_of or document.points_to
        following = key and Document.objects.filter(job=document.job_id, key=key).first()
        if not following:
            break
        document = following
    return document


def _documents(found: list[AddressMatch], visible: Trimming) -> dict[int, Document]:
    """The matching documents by job id. The typed spelling wins over its variants."""
    jobs_by_key = defaultdict(list)
    for job, address, _ in found:
        for spelling in reversed(_spellings(address)):
            jobs_by_key[job.source.identity.key(spelling)].append(job.pk)
    return {
        document.job_id: document
        for key, ids in jobs_by_key.items()
        for document in Document.objects.filter(job__among=ids, key=key)
        if visible.sees(document)
    }


def _opened_at(url: str, visible: Trimming) -> dict[int, Document]:
    """By job id, the first document that its source gives this web address."""
    texts = DocumentText.objects.filter(url=url).values("document")
    rows = visible.rows(Document.objects.filter(pk__in=texts)).order_by("-indexed", "id")
    return {document.job_id: document for document in list(rows[:_MOST_WITH_ONE_URL])[::-1]}


def _in_other_capitals(job: Job, address: str) -> Document | None:
    """Walks down from the start addresses, so it reads only the folders on the way."""
    if address.partition(":")[0] not in job.source.connector.schemes:
        return None
    wanted = {_folded(spelling) for spelling in _spellings(address)}
    rows = Document.objects.filter(job=job, is_start=True)
    seen: set[int] = set()
    while True:
        paths = {pk: _folded(one) for pk, one in rows.values_list("id", "address")}
        if same := [pk for pk, path in paths.items() if path in wanted]:
            return Document.objects.filter(id__among=same).order_by("-indexed", "id").first()
        folders = ((pk, path) for pk, path in paths.items() if path.endswith("/"))
        above = {pk for pk, path in folders if any(one.startswith(path) for one in wanted)} - seen
        if not above:
            return None
        seen |= above
        rows = links.children(above)


def _folded(address: str) -> str:
    return unicodedata.normalize("NFC", unquote(address, errors="surrogateescape").casefold())


def _spellings(address: str) -> list[str]:
    """The spellings under which a typed address may be stored.

    Composed and decomposed letters look alike, and people type a folder without its last slash.
    A path copied from the console has escapes for what cannot be seen, such as two spaces in a row.
    """
    forms = [address, _in_form("NFC", address), _in_form("NFD", address)]
    if kind_for(address).traits.follows_links:
        return list(dict.fromkeys(forms))
    forms.append(_ESCAPED_TWICE.sub("%", address))
    return list(dict.fromkeys(form + ending for form in forms for ending in ("", "/")))


def _in_form(form: Literal["NFC", "NFD"], address: str) -> str:
    def respelled(letters: re.Match[str]) -> str:
        text = unicodedata.normalize(form, unquote(letters[1], errors="surrogateescape"))
        return quote(text, errors="surrogateescape")

    return _ESCAPED_LETTERS.sub(lambda found: respelled(found) if found[1] else found[0], address)


def _may_name(server: str) -> Q:
    """A cheap filter for the jobs that may name the server, so that few profiles are read."""
    starts = StartAddress.objects.filter(source=OuterRef("source"), address__contains=server)
    rules = CrawlRule.objects.filter(source=OuterRef("source")).exclude(action=Action.EXCLUDE)
    hosts = HostCount.objects.filter(job=OuterRef("pk"), host__origin__endswith=server)
    return Q(Exists(hosts)) | Q(Exists(rules)) | Q(Exists(starts))
