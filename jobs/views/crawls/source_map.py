"""A source's map: its hosts and folders as a tree, with counts.

The address holds the whole state: `open` for the open folders, `from` for the page that a wide one
is at, and `find-KEY` for the text that its names are filtered by. A button adds `toggle` or `page`.
`folder` opens the way to one folder.
"""

from dataclasses import dataclass, field

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.cache import add_never_cache_headers
from django_htmx.http import HTMX_STOP_POLLING

from jobs.engine.core.profiles import profile_of
from jobs.engine.manage import branch_rules
from jobs.engine.overview import folder_counting
from jobs.models import Job
from jobs.policy.addresses.urls import origin_of
from jobs.policy.common.text import one_line
from jobs.policy.scope.crawl_rules import Action
from jobs.store.folder_counts import key_of
from jobs.store.folder_tree import Branch, FolderTree
from jobs.views.access import visible_to
from jobs.views.shared import PAGE_SIZE, is_htmx, job_or_404, text_parameter

MOST_OPEN = 40
_MOST_STARTS = 20


@dataclass
class MapRow:
    branch: Branch
    key: str
    action: Action
    is_sought: bool
    level: "MapLevel | None" = None


@dataclass
class MapLevel:
    """One page of a folder's subfolders. `start` and `following` name this page and the next."""

    key: str
    start: str
    following: str
    part: str
    rows: list[MapRow] = field(default_factory=list)

    @property
    def is_wide(self) -> bool:
        return bool(self.start or self.following or self.part)


def map_page(request: HttpRequest, source_id: int) -> HttpResponse:
    job, visible = job_or_404(source_id), visible_to(request)
    tree, standing = FolderTree(job.pk, visible), folder_counting.standing_of(job)
    walk = _Walk(request, job, tree)
    context = {
        "job": job,
        "tab": "map",
        "level": walk.top(),
        "open": walk.shown_open,
        "is_crowded": walk.is_crowded,
        "standing": standing,
        "is_withheld": tree.is_withheld,
        "sees_all": visible.sees_all_of(job.pk),
    }
    status = 200 if standing.may_change or not is_htmx(request) else HTMX_STOP_POLLING
    template = "map/tree.html" if is_htmx(request) else "map/page.html"
    response = render(request, template, context, status=status)
    add_never_cache_headers(response)  # or "back" would show the fragment in place of the page
    return response


class _Walk:
    """Reads the open folders, from the hosts down."""

    def __init__(self, request: HttpRequest, job: Job, tree: FolderTree) -> None:
        self._request, self._job, self._tree = request, job, tree
        self._scope = profile_of(job).scope
        self._sought = text_parameter(request, "folder")
        self._is_first_look = "open" not in request.GET
        self._toggled = text_parameter(request, "toggle")
        self._open = set(text_parameter(request, "open").split()) ^ {self._toggled}
        turned = text_parameter(request, "page")
        pages = (one_line(page).partition(":") for page in (*request.GET.getlist("from"), turned))
        self._starts = {key: start for key, _, start in pages}
        # Enter in a box that finds folders sends the form with an empty `page`.
        self._is_finding = "page" in request.GET and not turned
        self.shown_open: list[str] = []
        self.is_crowded = False

    def top(self) -> MapLevel:
        return self._level("", follows=self._is_first_look)

    def _level(self, folder: str, follows: bool) -> MapLevel:
        """With `follows`, a folder that is the only one to choose opens by itself."""
        key = _key(folder)
        part = text_parameter(self._request, f"find-{key}")
        start = "" if part and self._is_finding else self._starts.get(key, "")
        own = [] if folder or part else self._own_hosts()
        found, following = self._tree.subfolders(folder, PAGE_SIZE, start, part)
        if start and not found:
            start = ""
            found, following = self._tree.subfolders(folder, PAGE_SIZE, part=part)
        if following and (step := self._step_to_sought(folder, [*own, *found])):
            start = step.removeprefix(folder)
            found, following = self._tree.subfolders(folder, PAGE_SIZE, start, part)
        first = [] if start else own
        only = own if len(own) == 1 else found if len(found) == 1 and not (start or part) else []
        level = MapLevel(key, start, following, part)
        for branch in (*first, *(branch for branch in found if branch not in own)):
            level.rows.append(self._row(branch, follows and branch in only))
        return level

    def _own_hosts(self) -> list[Branch]:
        """Those of the start addresses come first, since a site may link to thousands of others."""
        starts = self._job.source.start_addresses.values_list("address", flat=True)[:_MOST_STARTS]
        return self._tree.branches(sorted({f"{origin_of(start)}/" for start in starts}))

    def _step_to_sought(self, folder: str, listed: list[Branch]) -> str:
        """The subfolder on the way to the folder that is sought, unless it is listed."""
        if not (self._is_first_look and self._sought.startswith(folder)):
            return ""
        depth = folder.count("/") + 1 if folder else 3
        step = "".join(f"{part}/" for part in self._sought.split("/")[:-1][:depth])
        is_missing = step != folder and step not in (branch.address for branch in listed)
        return step if is_missing and self._tree.branch(step) else ""

    def _row(self, branch: Branch, is_the_only_one: bool) -> MapRow:
        address, key = branch.address, _key(branch.address)
        action = branch_rules.action_for(branch, self._scope)
        row = MapRow(branch, key, action, address == self._sought)
        leads_there = self._is_first_look and self._sought.startswith(address)
        opens_now = leads_there or is_the_only_one or key == self._toggled
        if branch.has_subfolders and (leads_there or is_the_only_one or key in self._open):
            if len(self.shown_open) < MOST_OPEN:
                self.shown_open.append(key)
                row.level = self._level(address, follows=opens_now)
            else:
                self.is_crowded = True
        return row


def _key(folder: str) -> str:
    return f"{key_of(folder) % 2**64:x}"
