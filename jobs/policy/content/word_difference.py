"""The difference between two texts in words, at a cost that is bounded whatever they hold.

Lines are matched first, and then the words of the lines that are left. difflib alone is cubic at
worst, so it only gets short pieces. Longer ones are cut at the items that occur once on each side,
as in a patience diff. A piece that cannot be cut, or that the budget does not reach, counts as
replaced as a whole. So a difference is always right, though not always the shortest.
"""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from enum import StrEnum
from itertools import islice
from typing import NamedTuple

# Of each text, from the first line that differs.
MOST_CHARACTERS = 1_000_000
MOST_CHANGES = 200
# The words that are shown on each side of a change, and at each end of a long change.
CONTEXT = 12
CONTEXT_OF_A_CHANGE = 100

_BUDGET = 1_000_000
_MOST_PAIRS = 10_000
_LONGEST_WORD = 80
# Chinese and Japanese have no spaces, so each of their characters counts as a word.
_UNSPACED = "\u3000-\u30ff\u3400-\u9fff\uff00-\uffef"
_WORD = re.compile(rf"(?:[^\s{_UNSPACED}]{{1,{_LONGEST_WORD}}}|\S)\s*")


class RunKind(StrEnum):
    SAME = "same"
    REMOVED = "removed"
    ADDED = "added"


class WordRun(NamedTuple):
    """Words of one kind. `folded` of them are left out, between `start` and `end`."""

    kind: RunKind
    start: str
    folded: int = 0
    end: str = ""


class WordDifference(NamedTuple):
    """`is_cut`: the texts go on beyond the runs. The counts cover all that was compared."""

    runs: list[WordRun]
    added: int
    removed: int
    is_cut: bool

    def without_old_words(self) -> "WordDifference":
        def told(run: WordRun) -> WordRun:
            count = len(_WORD.findall(run.start)) + run.folded + len(_WORD.findall(run.end))
            return WordRun(run.kind, "", count) if run.kind == RunKind.REMOVED else run

        return self._replace(runs=[told(run) for run in self.runs])


class _Gap(NamedTuple):
    """The old items from `old` to `old_end` have become the new ones from `new` to `new_end`."""

    old: int
    old_end: int
    new: int
    new_end: int

    @property
    def size(self) -> int:
        return max(self.old_end - self.old, self.new_end - self.new)


def word_difference(old: str, new: str) -> WordDifference:
    start, end = _shared_ends(old, new)
    is_cut = max(len(old), len(new)) - start - end > MOST_CHARACTERS
    lines = [
        text[start : min(len(text) - end, start + MOST_CHARACTERS)].splitlines(keepends=True)
        for text in (old, new)
    ]
    matcher, outline, at = _Matcher(), _Outline(), 0
    outline.same(new[:start])
    gaps = list(matcher.gaps(*lines))
    # The texts are cut at different words, which would look like one more change.
    if is_cut and gaps[1:] and (gaps[-1].old_end, gaps[-1].new_end) == tuple(map(len, lines)):
        del lines[1][gaps.pop().new :]
    for gap in gaps:
        outline.same("".join(lines[1][at : gap.new]))
        before, after = lines[0][gap.old : gap.old_end], lines[1][gap.new : gap.new_end]
        _compare_words("".join(before), "".join(after), matcher, outline)
        at = gap.new_end
    outline.same("".join(lines[1][at:]))
    outline.same("" if is_cut else new[len(new) - end :])
    return outline.finished(is_cut)


def _shared_ends(old: str, new: str) -> tuple[int, int]:
    """How many characters the whole lines have that both texts begin with, and end with."""
    shortest = min(len(old), len(new))
    same = bisect_left(range(shortest), True, key=lambda n: not new.startswith(old[: n + 1]))
    start = old.rfind("\n", 0, same) + 1
    same = bisect_left(range(shortest - start), True, key=lambda n: not new.endswith(old[-n - 1 :]))
    line_end = old.find("\n", len(old) - same)
    return start, len(old) - line_end - 1 if line_end >= 0 else 0


def _compare_words(old: str, new: str, matcher: "_Matcher", outline: "_Outline") -> None:
    before, after, at = _WORD.findall(old), _WORD.findall(new), 0
    bare = [[word.rstrip() for word in words] for words in (before, after)]
    for gap in _joined(matcher.gaps(*bare)):
        outline.same("".join(after[at : gap.new]))
        outline.change(before[gap.old : gap.old_end], after[gap.new : gap.new_end])
        at = gap.new_end
    outline.same("".join(after[at:]))


def _joined(gaps: Sequence[_Gap]) -> list[_Gap]:
    """A word or two that rewritten passages share by chance would only break them up."""
    joined: list[_Gap] = []
    for gap in gaps:
        last = joined[-1] if joined else None
        if last and gap.new - last.new_end <= min(2, last.size // 2, gap.size // 2):
            joined[-1] = last._replace(old_end=gap.old_end, new_end=gap.new_end)
        else:
            joined.append(gap)
    return joined


class _Matcher:
    """Finds where lists differ, within one budget for all of them."""

    def __init__(self) -> None:
        self._budget = _BUDGET

    def gaps(self, old: Sequence[str], new: Sequence[str]) -> list[_Gap]:
        found, waiting = [], [_Gap(0, len(old), 0, len(new))]
        while waiting:
            if not (gap := _narrowed(waiting.pop(), old, new)).size:
                continue
            a, b = old[gap.old : gap.old_end], new[gap.new : gap.new_end]
            pairs = len(a) * len(b)
            if not pairs or self._budget <= 0:
                found.append(gap)
            elif pairs <= _MOST_PAIRS:
                self._budget -= pairs * (1 + min(len(a), len(b)) // len(set(a)) // 4)
                steps = SequenceMatcher(None, a, b, autojunk=False).get_opcodes()
                found += [_within(gap, _Gap(*ends)) for tag, *ends in steps if tag != "equal"]
            else:
                self._budget -= len(a) + len(b)
                pieces = [_within(gap, piece) for piece in _between_anchors(a, b)]
                (found if pieces == [gap] else waiting).extend(pieces)
        return sorted(found)


def _within(outer: _Gap, inner: _Gap) -> _Gap:
    old, new = outer.old, outer.new
    return _Gap(old + inner.old, old + inner.old_end, new + inner.new, new + inner.new_end)


def _narrowed(gap: _Gap, old: Sequence[str], new: Sequence[str]) -> _Gap:
    i, i_end, j, j_end = gap
    while i < i_end and j < j_end and old[i] == new[j]:
        i, j = i + 1, j + 1
    while i < i_end and j < j_end and old[i_end - 1] == new[j_end - 1]:
        i_end, j_end = i_end - 1, j_end - 1
    return _Gap(i, i_end, j, j_end)


def _between_anchors(old: Sequence[str], new: Sequence[str]) -> Iterator[_Gap]:
    in_old, in_new = Counter(old), Counter(new)
    places = {item: j for j, item in enumerate(new) if in_new[item] == 1 == in_old[item]}
    pairs = [(i, places[item]) for i, item in enumerate(old) if item in places]
    i = j = 0
    for next_i, next_j in (*_longest_rising(pairs), (len(old), len(new))):
        if (i, j) != (next_i, next_j):
            yield _Gap(i, next_i, j, next_j)
        i, j = next_i + 1, next_j + 1


def _longest_rising(pairs: Sequence[tuple[int, int]]) -> list[tuple[int, int]]:
    """The longest selection of pairs in which the second number rises."""
    ends: list[int] = []
    lengths = []
    for _, j in pairs:
        lengths.append(length := bisect_left(ends, j))
        ends[length : length + 1] = [j]
    chosen: list[tuple[int, int]] = []
    for pair, length in zip(reversed(pairs), reversed(lengths), strict=True):
        if length == len(ends) - len(chosen) - 1:
            chosen.append(pair)
    return chosen[::-1]


class _Outline:
    """Gathers the runs in order, and folds the long ones."""

    def __init__(self) -> None:
        self._runs: list[WordRun] = []
        self._same: list[str] = []
        self._added = self._removed = self._changes = 0

    def same(self, text: str) -> None:
        if self._changes <= MOST_CHANGES:
            self._same.append(text)

    def change(self, removed: Sequence[str], added: Sequence[str]) -> None:
        self._removed, self._added = self._removed + len(removed), self._added + len(added)
        self._changes += 1
        if self._changes <= MOST_CHANGES:
            self._end_same(CONTEXT if self._runs else 0, CONTEXT)
            for kind, words in ((RunKind.REMOVED, removed), (RunKind.ADDED, added)):
                self._add(kind, "".join(words), CONTEXT_OF_A_CHANGE, CONTEXT_OF_A_CHANGE)

    def finished(self, is_cut: bool) -> WordDifference:
        if self._runs:
            self._end_same(CONTEXT, 0)
        is_cut = is_cut or self._changes > MOST_CHANGES
        return WordDifference(self._runs, self._added, self._removed, is_cut)

    def _end_same(self, first: int, last: int) -> None:
        self._add(RunKind.SAME, "".join(self._same), first, last)
        self._same = []

    def _add(self, kind: RunKind, text: str, first: int, last: int) -> None:
        """Keeps the `first` and the `last` words, unless little would be folded between them."""
        opening = [word[0] for word in islice(_WORD.finditer(text), first + last + CONTEXT)]
        if len(opening) < first + last + CONTEXT:
            self._runs += [WordRun(kind, text)] if text else []
            return
        count = sum(1 for _ in _WORD.finditer(text))
        ending = _WORD.findall(text[-2 * _LONGEST_WORD * last :])[-last:] if last else []
        start, folded = "".join(opening[:first]), count - first - len(ending)
        self._runs.append(WordRun(kind, start, folded, "".join(ending)))
