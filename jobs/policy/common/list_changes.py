"""Taking back a change of a list."""

from collections.abc import Callable, Hashable, Sequence
from typing import NamedTuple, TypeVar

T = TypeVar("T")


class Splice(NamedTuple):
    """A list as another's first `head` items, then `middle`, then the other's last `tail` items."""

    head: int
    middle: list[str]
    tail: int

    def applied_to(self, other: Sequence[str]) -> list[str]:
        return [*other[: self.head], *self.middle, *other[len(other) - self.tail :]]


def splice(wanted: Sequence[str], other: Sequence[str]) -> Splice:
    head = _shared_start(wanted, other)
    tail = _shared_start(wanted[head:][::-1], other[head:][::-1])
    return Splice(head, list(wanted[head : len(wanted) - tail]), tail)


def _shared_start(one: Sequence[str], other: Sequence[str]) -> int:
    unequal = (n for n, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return next(unequal, min(len(one), len(other)))


def taken_back(
    before: Sequence[T], after: Sequence[T], now: Sequence[T], key: Callable[[T], Hashable]
) -> list[T]:
    """`now` without the change from `before` to `after`, and with what was done since.

    An item that was added since stays behind the item that it follows now.
    """
    in_before, in_after, in_now = (set(map(key, items)) for items in (before, after, now))
    followers: dict[Hashable, list[T]] = {None: []}
    last: Hashable = None
    for item in now:
        if key(item) in in_before:
            last = key(item)
        elif key(item) not in in_after:
            followers.setdefault(last, []).append(item)
    found = followers.pop(None)
    for item in before:
        if key(item) in in_now or key(item) not in in_after:
            found += [item, *followers.pop(key(item), ())]
    return found
