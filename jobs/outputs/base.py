"""What a kind of output is. This module is public: docs/outputs.md shows how to write a kind."""

import hmac
import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

from django import forms

from jobs.policy.content.field_names import (
    ACCESS,
    MARK,
    MARKDOWN,
    VECTOR,
    field_of,
    optional_fields,
)
from jobs.policy.content.markdown import markdown
from jobs.store.deliveries import Item

Body = dict[str, Any]


@dataclass(frozen=True)
class Target:
    """One output, as its sender needs it.

    `types`: of every field that documents may have, by our name: text, keyword, list, number or
    date. `field_names`: the administrator's names for some of them, or "" to leave one out.
    `learnt`: see `Sender.learnt`. `is_filtered`: its users are filtered by the field `access`.
    `has_markdown`: it asks for the field `markdown`. With `has_passages` there is also the type
    integer, and with `has_vectors` the type vector. Until the model's `dimension` is known, nothing
    with a vector is sent.
    """

    settings: Mapping[str, Any] = field(repr=False)
    types: Mapping[str, str]
    field_names: Mapping[str, str]
    authority: str
    signature: bytes = field(repr=False)
    learnt: Mapping[str, Any] = field(default_factory=dict)
    is_filtered: bool = False
    has_markdown: bool = False
    has_passages: bool = False
    has_vectors: bool = False
    dimension: int | None = None

    @cached_property
    def optional_fields(self) -> Mapping[str, str]:
        return optional_fields(self.has_markdown, self.has_passages, self.has_vectors)


class Change(NamedTuple):
    """A document to put in, with `body` and that as `json`. Without `body`, one to take out."""

    item: Item
    body: Body | None
    json: bytes

    @property
    def key(self) -> str:
        return self.item.key

    @property
    def version(self) -> int:
        return self.item.version


# What a wrong password leads to. Secrets are not masked in these sentences.
CREDENTIALS_REFUSED = "The credentials are missing, wrong or not enough."
PROXY_REFUSES = "The proxy answered 407: its user name or password is missing or wrong."


class Down(Exception):
    """It may work later. The message is a sentence for the administrator."""

    def __init__(self, reason: str, retry_at: datetime | None = None) -> None:
        super().__init__(reason)
        self.retry_at = retry_at


class Busy(Down):
    """It works, and asks for less."""


class Refused(Exception):
    """Something in the batch will never be taken. Halving the batch finds out what."""


class TooLarge(Refused):
    """Later batches are kept smaller too."""


class Overtaken(Exception):
    """The output holds a higher version of the document, and would take one above that."""

    def __init__(self, version: int) -> None:
        super().__init__(f"The output holds it under the higher version {version}.")
        self.version = version


Problems = dict[str, Down | Refused | Overtaken]


class Held(NamedTuple):
    """A document that an output holds. An output that counts versions itself gives `version`.

    `flaw`: a sentence, if something is wrong that neither its body nor its version shows.
    """

    key: str
    body: Body
    version: int | None = None
    flaw: str = ""


class Holdings(NamedTuple):
    """`cursor` is anything that JSON can hold, and None after the last page."""

    documents: list[Held]
    cursor: Any = None


class Sender:
    """One is made for a few seconds of work on one output.

    Its methods run one at a time, in a thread that must not use the database. Any exception but
    those above counts as `Down`.
    """

    label: ClassVar[str]
    settings: ClassVar[Mapping[str, forms.Field]] = {}
    # The settings that say where documents go, and how. A change of one has all sent again.
    place: ClassVar[Sequence[str]] = ()
    uses_tls: ClassVar[bool] = False
    uses_database: ClassVar[bool] = False
    # It can be given each passage as if that were a document, with a vector among its fields.
    carries_passages: ClassVar[bool] = False
    # A new output of this kind takes passages, unless it is told otherwise.
    prefers_passages: ClassVar[bool] = False

    def __init__(self, target: Target) -> None:
        self.target = target
        # What it has found out about the output, as JSON can hold it. The next sender gets it.
        self.learnt = dict(target.learnt)
        self.id_field = "id"
        names = {name: self.usual_name(name, kind) for name, kind in target.types.items()}
        renamed = {name: target.field_names.get(name, usual) for name, usual in names.items()}
        # A property that was added later must not take the place of a field renamed before.
        taken = set(target.field_names.values())
        self.names = {
            ours: theirs
            for ours, theirs in renamed.items()
            if theirs and (ours in target.field_names or theirs not in taken)
        }

    @classmethod
    def usual_name(cls, name: str, kind: str) -> str:
        return name

    @classmethod
    def can_audit(cls) -> bool:
        return cls.holdings is not Sender.holdings

    @classmethod
    def access_filter(cls, name: str, values: Sequence[str] | None) -> Any:
        """The engine's filter for documents whose field `name` has one of these values.

        Without `values`, it matches every document. A kind that has no queries returns None.
        """
        return None

    def check(self) -> list[str]:
        """“Test connection”. It changes nothing, and returns what else is worth saying."""
        raise NotImplementedError

    def prepare(self) -> list[str]:
        """Comes before all that follows. It may make the index, and change `names`."""
        return self.check()

    def send(self, changes: Sequence[Change]) -> Problems:
        """Returns once the output has applied them, with those that it has not, by key."""
        raise NotImplementedError

    def holdings(self, cursor: Any) -> Holdings:
        """A page of all that the output holds, ours or not. The first is asked for with None."""
        raise Down("This kind of output cannot be read back.")

    def look_up(self, keys: Sequence[str]) -> list[Held] | None:
        """Those of these documents that it holds right now, if `holdings` can lag behind writes.

        An audit asks before it calls one missing, stale or extra. None: `holdings` never lags.
        """
        return None

    def drop_copies(self, keys: Collection[str]) -> None:
        """Before a repair sends these again: takes out copies that `send` would not replace."""

    def holds(self, key: str) -> bool:
        return True

    def close(self) -> None:
        pass

    def body(self, item: Item) -> Body:
        values = {"url": item.address, "title": item.title, "text": item.text}
        values |= {"source": item.source, ACCESS: item.access, **item.passage_fields}
        values[MARK] = f"{item.version}.{self._seal(item.key)}"
        if self.target.has_markdown:
            values[MARKDOWN] = markdown(item.text, item.structure)
        optional = self.target.optional_fields
        properties = {field_of(name, optional): v for name, v in item.properties.items()}
        named = {self.names.get(name): value for name, value in (properties | values).items()}
        return {name: value for name, value in named.items() if name} | (
            {self.id_field: item.key} if self.id_field else {}
        )

    def is_ours(self, held: Held) -> bool:
        """The seal is bound to the key, so someone's copy of our document is not ours."""
        mark = held.body.get(self.names.get(MARK, ""))
        return isinstance(mark, str) and mark.endswith(f".{self._seal(held.key)}")

    def differing(self, held: Held, item: Item) -> list[str]:
        """The fields in which the output's document is not what was sent."""
        if held.version is not None:
            return [] if held.version == item.version else ["version"]
        sent = self.body(item)
        names = sent.keys() | held.body.keys()
        found = {n for n in names if _rounded(sent.get(n)) != _rounded(held.body.get(n))}
        vector = self.names.get(VECTOR, "") if self.target.has_vectors else ""
        is_close = vector in found and _are_close(sent.get(vector), held.body.get(vector))
        return sorted(found - {vector} if is_close else found)

    def _seal(self, key: str) -> str:
        return hmac.digest(self.target.signature, key.encode(errors="replace"), "sha256").hex()[:16]


def _rounded(value: object) -> object:
    """An engine's JSON parser may be off in a number's last digit."""
    return float(f"{value:.12g}") if isinstance(value, float) else value


def _are_close(sent: Any, held: Any) -> bool:
    """An engine may keep only 32 bits of each of a vector's numbers."""
    try:
        pairs = zip(sent, held, strict=True)
        return all(math.isclose(one, other, rel_tol=1e-6, abs_tol=1e-9) for one, other in pairs)
    except (TypeError, ValueError):
        return False


def puts(changes: Sequence[Change]) -> list[bytes]:
    return [change.json for change in changes if change.body is not None]


def removals(changes: Sequence[Change]) -> list[str]:
    return [change.key for change in changes if change.body is None]
