"""Learning, for each part of a site, whether rendering adds content.

A part is the pages of one top folder that are built alike: they have the same scripts and the same
empty containers, and are all thin or all not. A part's first pages are rendered, and after them an
ever smaller sample. Once rendering adds content to one page, all pages of the part are rendered.

Parts with the same scripts are a template. Where a template's scripts have often added nothing, its
new parts begin with the sample, so that a site of a thousand small parts is not rendered whole.
"""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from jobs.policy.addresses.identity import digest
from jobs.policy.addresses.urls import origin_of, path_of, route_of
from jobs.policy.rendering.record import RenderCause
from jobs.policy.rendering.shells import Scripts

_FIRST_PAGES = 2
_SAMPLE = frozenset({4, 16, 64, 256})
_THEN_EVERY = 1000
# After so many renderings in a row that added nothing, a part's pages are no longer all rendered.
GIVE_UP_AFTER = 50
_PROVEN_NEEDLESS = 20
# Past this many, a job's further parts go by their template alone.
_MOST_PARTS = 2000
_NUMBER = re.compile(r"\d+")


@dataclass
class Part:
    """`pages` counts those that were read. `needless`: the renderings since one last added."""

    key: int
    template: int
    folder: str
    pages: int = 0
    renderings: int = 0
    needless: int = 0

    @property
    def has_added(self) -> bool:
        return self.needless < self.renderings

    @property
    def needs_rendering(self) -> bool:
        return self.has_added and self.needless < GIVE_UP_AFTER


class Parts:
    """All parts of one job."""

    def __init__(self, known: Iterable[Part] = ()) -> None:
        self._parts = {part.key: part for part in known}
        self._changed: dict[int, Part] = {}
        self._renderings = Counter[int]()
        self._have_added = set[int]()
        for part in self._parts.values():
            self._note_template(part, part.renderings)

    def of(self, address: str, scripts: Scripts, is_thin: bool) -> Part:
        origin, route = origin_of(address), _NUMBER.sub("0", route_of(address))
        top, slash, _ = path_of(address).strip("/").partition("/")
        folder = f"{origin}/{top}/" if slash else f"{origin}/"
        # What one route of a page shows says nothing of its other routes.
        template = digest(f"{origin} {scripts.key} {is_thin} {route}")
        key = digest(f"{template} {_NUMBER.sub('0', folder[len(origin) :])} {scripts.slots}")
        if key not in self._parts and len(self._parts) >= _MOST_PARTS:
            key, folder = template, f"{origin}/"
            if key not in self._parts and len(self._parts) >= 2 * _MOST_PARTS:
                key = template = digest(f"{origin} {is_thin} {bool(route)}")
        return self._parts.setdefault(key, Part(key, template, folder))

    def choose(self, part: Part) -> RenderCause | None:
        """Counts a page of the part, and says why it is to be rendered, if it is."""
        part.pages += 1
        self._changed[part.key] = part
        if part.needs_rendering:
            return RenderCause.PART
        is_known = self._renderings[part.template] >= _PROVEN_NEEDLESS
        is_first = part.renderings < _FIRST_PAGES
        if is_first and not (is_known and part.template not in self._have_added):
            return RenderCause.SAMPLE
        is_sampled = part.pages in _SAMPLE or part.pages % _THEN_EVERY == 0
        return RenderCause.SAMPLE if is_sampled else None

    def learn(self, part: Part, has_added: bool) -> None:
        part.renderings += 1
        part.needless = 0 if has_added else part.needless + 1
        self._changed[part.key] = part
        self._note_template(part, 1)

    def take_changed(self) -> list[Part]:
        changed, self._changed = self._changed, {}
        return list(changed.values())

    def _note_template(self, part: Part, renderings: int) -> None:
        self._renderings[part.template] += renderings
        if part.has_added:
            self._have_added.add(part.template)
