"""One job with a big link graph, built and edited through the engine's own verbs.

The start page links to page 0 of the reference site, both directly and by a detour. Every page
has 50 links, and a branch of 100 pages hangs from the last.
"""

import random
import resource
import time
from collections import defaultdict, deque
from statistics import median

from django.db import transaction
from django.db.models import Sum
from django.utils import timezone

from benchmarks.measure import megabytes, require
from benchmarks.reference_site import targets
from jobs.engine.core.unit_of_work import working_on
from jobs.engine.documents import hop_counts
from jobs.engine.fetch.save import save_results
from jobs.engine.lifecycle import control
from jobs.engine.manage import sources
from jobs.engine.run import advance, sweep
from jobs.models import ContentSource, Document, Job, Link, PackedLinks
from jobs.policy.addresses.identity import Identity, digest
from jobs.policy.content.results import Page, Read
from jobs.store import bulk, frontier, links

_ORIGIN = "http://hops.test/"
_LINKS, _BRANCH = 50, 100


def links_of(name: str, pages: int) -> list[str]:
    if name in ("start", "detour"):
        return ["0", "detour"]
    if name.startswith("branch"):
        inside = [(int(name[6:]) * 10 + n) % _BRANCH for n in range(1, 11)]
        return [*(f"branch{n}" for n in inside), *map(str, range(_LINKS - len(inside)))]
    found, dice = dict.fromkeys(targets(int(name), pages)), random.Random(name)
    found.pop(int(name), None)
    while len(found) < _LINKS:
        found[dice.randrange(pages)] = None
    return [*map(str, found), *(["branch0"] if int(name) == pages - 1 else [])]


def build(pages: int) -> int:
    """Returns the number of links."""
    source = ContentSource(max_depth=100)
    job = sources.create(source, [_ORIGIN + "start"], timezone.now())
    control.start(job.pk, timezone.now())
    due = (
        frontier.due_documents(job.pk).order_by("host", "due_at", "id").values_list("id", "address")
    )
    while advance.advance(job.pk, 60) or due.exists():
        batch = {pk: address.removeprefix(_ORIGIN) for pk, address in due[:500]}
        with working_on(job.pk, timezone.now()) as work:
            save_results(
                work, {pk: _read(name, links_of(name, pages)) for pk, name in batch.items()}
            )
    return Link.objects.count() + sum(
        map(len, PackedLinks.objects.values_list("targets", flat=True))
    )


def lose_links(pages: int, repeat: int) -> dict[str, float]:
    """Seconds for each small loss. The link is put back after each."""
    last = str(pages - 1)
    supporting = _with_an_equal_parent(supports=True)
    losses = {
        "Cutting off a 100-page branch": (last, "branch0", _BRANCH),
        "Losing a link that gave no distance": (*_with_an_equal_parent(supports=False), 0),
        "Losing a link whose distance another gives too": (*supporting, 0),
    }
    results = {}
    for name, (parent, child, leave) in losses.items():
        times = []
        for _ in range(5 * repeat):
            before = _summary()
            times.append(_relink(parent, [n for n in links_of(parent, pages) if n != child]))
            after = _summary()
            require(after[0] == before[0] - leave and (bool(leave) or after == before), name)
            _relink(parent, links_of(parent, pages))
            if name.endswith("too"):  # the other parent has taken over as its support
                parent, child = _with_an_equal_parent(supports=True)
        results[name] = median(times)
    return results


def lose_the_shortcut(pages: int) -> tuple[float, float]:
    """Seconds and megabytes for a loss that changes every distance."""
    documents, depths = _summary()
    seconds = _relink("start", ["detour"])
    peak = megabytes(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
    require(_summary() == (documents, depths + documents - 2), "not every depth rose by one")
    _relink("start", links_of("start", pages))
    return seconds, peak


def plain_search() -> float:
    """Seconds to load the links, search breadth first and write one distance."""
    before = _summary()
    started = time.perf_counter()
    children = defaultdict(list)
    for parent, child in bulk.query("SELECT parent_id, child_id FROM jobs_link"):
        children[parent].append(child)
    for parent, packed in PackedLinks.objects.values_list("pk", "targets"):
        children[parent] += packed
    depths = {Document.objects.get(is_start=True).pk: 0}
    queue = deque(depths)
    while queue:
        parent = queue.popleft()
        for child in children[parent]:
            if child not in depths:
                depths[child] = depths[parent] + 1
                queue.append(child)
    with transaction.atomic():
        bulk.update(Document, ["depth"], [(depth, pk) for pk, depth in depths.items()])
    seconds = time.perf_counter() - started
    require(_summary() == before, "the stored depths differ from a plain search's")
    return seconds


def _read(name: str, links: list[str]) -> Read:
    """Texts that differed only in numbers would be taken for a trap."""
    text = name.translate(str.maketrans("0123456789", "abcdefghij"))
    page = Page(text=text, fingerprint=digest(name), links=[_ORIGIN + link for link in links])
    return Read(_ORIGIN + name, page)


def _relink(name: str, links: list[str]) -> float:
    """Seconds to save the page, cut its lost links and drain the queue, a step to a transaction."""
    job_id = Job.objects.get().pk
    pk = Document.objects.get(job_id=job_id, key=Identity().key(_ORIGIN + name)).pk
    started = time.perf_counter()
    with working_on(job_id, timezone.now()) as work:
        save_results(work, {pk: _read(name, links)})
    more = True
    while more:
        with working_on(job_id, timezone.now()) as work:
            more = hop_counts.step(work) or sweep.cut_lost_links(work)
    return time.perf_counter() - started


def _with_an_equal_parent(supports: bool) -> tuple[str, str]:
    """A link to a page at depth 4, which has another parent at depth 3."""
    found = Link.objects.filter(child__depth=4, parent__depth=3, supports=True)
    for link in found.select_related("parent", "child").order_by("id").iterator():
        equal = links.parents([link.child_id]).filter(depth=3).exclude(pk=link.parent_id)
        if other := equal.first():
            parent = link.parent if supports else other
            return parent.address[len(_ORIGIN) :], link.child.address[len(_ORIGIN) :]
    raise SystemExit("The graph is too small for this benchmark.")


def _summary() -> tuple[int, int]:
    in_scope = Document.objects.filter(in_scope=True)
    return in_scope.count(), in_scope.aggregate(total=Sum("depth"))["total"]
