"""Comparing what documents say, before and after a change.

Addresses, titles, link texts, numbers and ids do not count: an error page may repeat all of them.
"""

import re
from collections import Counter, defaultdict, deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import chain, combinations, islice
from urllib.parse import unquote

from jobs.policy.addresses.identity import digest

GROUP = 3
# A change is compared with this many that came just before it, and with those that share its key.
NEIGHBOURS = 16
# No error page is longer than this, and this much of a text is enough to compare it.
MOST_CHARACTERS = 100_000

# Two texts are much alike if at most this share of their words is in only one of them.
_APART = 1 / 4
# Two texts are unlike if this many words are in only one of them, whatever else they share.
_TELLING_WORDS = 4
# A text has lost its own words if it keeps at most this share of them.
_KEPT = 1 / 3
# An error page may hold this many words that differ each time, such as a server's name.
_VARYING_WORDS = 2
_SHORTEST_KEY_WORD = 5
_SHORTEST_RANDOM_ID = 8

# Chinese and Japanese have no spaces, so each pair of characters stands for a word.
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
_PAIR = re.compile(f"(?=([{_UNSPACED}]{{2}}))")
_PIECE = re.compile(rf"[^\s{_UNSPACED}]{{1,200}}")
_TOKEN = re.compile(r"\w+(?:[-.:+]\w+)*")
_LETTERS = re.compile(r"[^\W\d_]+")
# An id has a digit, or random letters: hexadecimal, in mixed case, or unpronounceable.
_ID = re.compile(r"\d|^[a-fA-F]{8,}$|[a-z][A-Z]+[a-z]+[A-Z]|(?i:[b-df-hj-np-tv-xz]{5})")


def _words(text: str) -> Iterator[str]:
    text = text[:MOST_CHARACTERS]
    pairs = [] if text.isascii() else _PAIR.findall(text)
    pieces = _PIECE.findall(text)
    return chain(pairs, chain.from_iterable(map(_words_of_piece, pieces)))


@lru_cache(maxsize=50_000)
def _words_of_piece(piece: str) -> tuple[str, ...]:
    plain = " ".join(token for token in _TOKEN.findall(piece) if not _ID.search(token))
    return tuple(_LETTERS.findall(plain.casefold()))


def _names(text: str) -> frozenset[str]:
    """The runs of letters in a text, including those within ids."""
    return frozenset(_LETTERS.findall(text.casefold()) + _PAIR.findall(text))


@dataclass(frozen=True)
class Version:
    """What a document says. `link_text` is the part of `text` that stands in links."""

    title: str = ""
    text: str = ""
    link_text: str = ""

    @cached_property
    def words(self) -> frozenset[str]:
        counts, linked = Counter(_words(self.text)), Counter(_words(self.link_text))
        return frozenset(counts) - {word for word in linked if counts[word] <= linked[word]}

    def key(self, address: str) -> int:
        """A hash that is equal for copies of one page at different addresses."""
        words = self.words - _names(f"{unquote(address)} {self.title}")
        return digest(repr([sorted(words), sorted(self.title_words(address))]))

    def title_words(self, address: str) -> frozenset[str]:
        return frozenset(_words(self.title)) - _names(unquote(address))

    @cached_property
    def all_words(self) -> frozenset[str]:
        """The words of the text, the title and the links. A page that is a list has no others."""
        return frozenset(_words(f"{self.title} {self.text}"))

    def without_clutter(self, text: str, whole_text: str) -> "Version":
        """Takes out the lines that a page still shows in `whole_text`, and not in its `text`.

        An older extraction kept such lines. That they are left out now is no change of the page.
        """
        content = frozenset(_words(text))
        on_the_page = content.union(*map(_words_of_piece, set(_PIECE.findall(whole_text))))
        on_the_page |= frozenset(_PAIR.findall(whole_text))
        lines = ((line, frozenset(_words(line))) for line in self.text.split("\n"))
        kept = (line for line, words in lines if words <= content or not words <= on_the_page)
        return Version(self.title, "\n".join(kept), self.link_text)


@dataclass(frozen=True)
class TextChange:
    """One document's text before and after a fetch. `before` is empty if it had no text."""

    address: str
    before: Version
    after: Version

    @cached_property
    def names(self) -> frozenset[str]:
        return _names(f"{unquote(self.address)} {self.before.title} {self.after.title}")

    @cached_property
    def key(self) -> int:
        """A hash that is usually equal for changes that end in the same page.

        Short words are left out, because they are too often part of a title.
        """
        if new_title := self.after.title_words(self.address) - _names(self.before.title):
            return digest(repr(sorted(new_title)))
        words = self.after.words - self.names
        return digest(" ".join(sorted(word for word in words if len(word) >= _SHORTEST_KEY_WORD)))

    @cached_property
    def gained(self) -> frozenset[str]:
        return self.after.words - self.before.words - self.names

    @cached_property
    def lost(self) -> frozenset[str]:
        return self.before.words - self.after.words - self.names

    @cached_property
    def may_be_an_error(self) -> bool:
        """Whether the new text could be an error page.

        An edit that only adds words, or only changes figures and ids, is not one.
        """
        before, after = self.before, self.after
        if len(after.text) > MOST_CHARACTERS:
            return False
        if not before.words:
            return not before.text or self.loses_most
        return not (before.words <= after.words or _differ_only_in_ids(before.text, after.text))

    @cached_property
    def is_rewritten(self) -> bool:
        return _keeps_little(self.before.words, self.after.words)

    @cached_property
    def loses_most(self) -> bool:
        """Whether half or more of all words are lost, counting those of the title and links."""
        return _keeps_little(self.before.all_words, self.after.all_words)

    @cached_property
    def loses_title_and_text(self) -> bool:
        before, after = _names(self.before.title), _names(self.after.title)
        if before and before == after:
            return False
        if before <= after:  # an error's title may add to the site's name
            return self.is_rewritten if self.before.words else self.loses_most
        # Most of a page's words may come from the site's template, which an error page keeps.
        return self.is_rewritten or self.loses_most or len(self.lost | self.gained) > 1


def _differ_only_in_ids(before: str, after: str) -> bool:
    old, new = before.split(), after.split()
    return len(old) == len(new) and all(
        was == now or _is_a_new_id(was, now) for was, now in zip(old, new, strict=True)
    )


def _is_a_new_id(was: str, now: str) -> bool:
    """Whether `now` is an id that has replaced another id.

    Random letters may look like a word, so `was` also counts as an id if it is as long as `now`.
    """
    is_as_long = len(was) == len(now) >= _SHORTEST_RANDOM_ID
    return not any(_words(now)) and (is_as_long or not any(_words(was)))


def _keeps_little(before: frozenset[str], after: frozenset[str]) -> bool:
    return len(before & after) <= len(before) / 2


def end_alike(one: TextChange, other: TextChange) -> bool:
    """Whether both documents now say much the same, with hardly any words of their own."""
    if _stay_far_apart(one, other):
        return False
    names = one.names | other.names
    shared = one.after.words & other.after.words
    message = shared - (one.before.words & other.before.words)
    varying = _VARYING_WORDS if _share_a_new_title(one, other) else 0
    apart, gained = 0.0, 0
    for change, twin in ((one, other), (other, one)):
        own = change.after.words - shared - names
        telling = change.before.words - twin.before.words - names
        kept = len(own & telling)
        # A page that keeps its old words, or has new ones of its own, is no shared error page.
        if telling and max(kept, len(own) - varying) > _KEPT * len(telling):
            return False
        gained += len(own - change.before.words)
        # If both show the same new message, the few words kept are likely a menu, and weigh less.
        weight = kept / len(telling) if kept and len(message - names) > 1 else 1
        apart += len(own) - kept + weight * kept
    # Within a long template, rewritten pages look alike too, so the words gained are limited.
    most_gained = max(len(message) / 2, 2 * _VARYING_WORDS) if message else 0
    return gained <= most_gained and apart <= _APART * (len(shared) + apart)


def _stay_far_apart(one: TextChange, other: TextChange) -> bool:
    """A quick test that rules most pairs out: they keep or gain many words of their own."""
    slack = len(one.names) + len(other.names) + 2 * _VARYING_WORDS
    gained = len(one.gained) + len(other.gained)
    if len(one.gained - other.after.words) > gained / 3 + slack:
        return True
    changed = len(one.lost) + len(other.lost) + gained
    return len(one.after.words - other.after.words) > changed + slack


def _share_a_new_title(one: TextChange, other: TextChange) -> bool:
    title = one.after.title_words(one.address)
    is_new = one.after.title != one.before.title and other.after.title != other.before.title
    return is_new and bool(title) and title == other.after.title_words(other.address)


def joins(change: TextChange, sample: TextChange) -> bool:
    """Whether a document now gives the same answer as the sample of a known failure group."""
    if not (change.may_be_an_error and end_alike(change, sample)):
        return False
    # A page with nothing but the site's template, a title and links looks like the sample too. So
    # it must also have lost words, or gained the sample's message or title.
    message = sample.after.words - sample.before.words
    says_it = message & (change.after.words - change.before.words)
    return bool(change.lost or says_it or _share_a_new_title(change, sample))


def were_unlike(one: TextChange, other: TextChange) -> bool:
    """Whether two documents differed before their changes.

    Pages that differed only in their titles count too, if both have lost title and text.
    """
    has_lost_title = one.before.title != other.before.title and _share_a_new_title(one, other)
    if has_lost_title and one.loses_most and other.loses_most:
        return True
    telling = (one.before.words ^ other.before.words) - one.names - other.names
    shared = one.before.words & other.before.words
    return bool(telling) and (
        len(telling) >= _TELLING_WORDS
        or len(telling) > _APART * (len(shared) + len(telling))
        or (one.is_rewritten and other.is_rewritten)
    )


def _has_lost_words(change: TextChange) -> bool:
    return bool(change.before.text) and (bool(change.lost) or change.loses_most)


def group_samples(
    earlier: Sequence[TextChange], changes: Sequence[TextChange]
) -> Iterator[TextChange]:
    """Finds new failure groups: three documents that used to differ and now say the same.

    Yields one of `changes` for each group, as its sample.
    """
    recent: deque[TextChange] = deque(maxlen=NEIGHBOURS)
    by_key: dict[int, deque[TextChange]] = defaultdict(lambda: deque(maxlen=NEIGHBOURS))
    for change in filter(_has_lost_words, earlier):
        recent.append(change)
        by_key[change.key].append(change)
    samples: list[TextChange] = []
    for change in changes:
        if not _has_lost_words(change) or any(joins(change, sample) for sample in samples):
            continue
        candidates = {c.address: c for c in (*recent, *by_key[change.key])}
        twins = (c for c in candidates.values() if end_alike(change, c) and were_unlike(change, c))
        if any(were_unlike(*pair) for pair in combinations(islice(twins, NEIGHBOURS), GROUP - 1)):
            samples.append(change)
            yield change
        recent.append(change)
        by_key[change.key].append(change)
