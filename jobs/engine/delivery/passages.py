"""Giving deliveries their passages and stored vectors, and putting off those that lack some.

An output worker never waits for a model. It leaves such a document to the embedding worker, and
goes on with removals and with the documents whose vectors are all there.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from itertools import islice

from jobs.models import Embedding, Output
from jobs.outputs import records
from jobs.outputs.base import Change, Sender
from jobs.outputs.batching import pack
from jobs.policy.content.passages import split
from jobs.store import db_clock, passage_deliveries, vectors
from jobs.store.deliveries import Item

# For so many documents, the vectors are read together.
_AT_ONCE = 20


def embedding_of(output: Output) -> Embedding | None:
    return Embedding.objects.filter(output=output).first() if output.embedding_model else None


def add(output: Output, items: Iterable[Item], embedding: Embedding | None) -> Iterator[Item]:
    """The items with their passages and stored vectors, if the output takes those."""
    waiting = iter(items)
    if not (output.passages or output.embedding_model):
        yield from waiting
    while some := list(map(_with_passages, islice(waiting, _AT_ONCE))):
        texts = {passage.text for item in some for passage in item.passages}
        found = vectors.find(embedding.model, texts) if embedding else {}
        for item in some:
            own = {p.text: found[p.text] for p in item.passages if p.text in found}
            yield replace(item, vectors=own)


def _with_passages(item: Item) -> Item:
    if item.document_id is None:
        return item
    passages = split(item.title or item.address, item.text, item.structure)
    return replace(item, passages=passages)


def packed_again(output: Output, sender: Sender, items: Iterable[Item]) -> list[Change]:
    """Those of some confirmed items that can be sent again with no change to their deliveries."""
    found = add(output, items, embedding_of(output))
    whole = (item for item in found if not (output.embedding_model and item.lacks_vectors))
    return [records.change_of(sender, i) for i in whole if records.count_of(i) <= i.records]


def packed(
    output: Output, sender: Sender, items: Iterable[Item], most_bytes: float
) -> tuple[list[Change], bool]:
    """A batch from the backlog's items, and whether any was left to wait for vectors."""
    ready, has_put_off = _ready(output, sender, items, most_bytes)
    batch = pack(sender, ready, most_bytes)
    if output.is_built_in:
        return batch, False
    outdated = passage_deliveries.announce(output, [change.item for change in batch])
    return [change for change in batch if change.key not in outdated], has_put_off


def _ready(
    output: Output, sender: Sender, items: Iterable[Item], most_bytes: float
) -> tuple[Iterable[Item], bool]:
    """What can be sent now of the first `most_bytes` or so, and whether anything was put off."""
    if not (output.passages or output.embedding_model):
        return items, False
    embedding, read, size = embedding_of(output), [], 0
    for item in add(output, items, embedding):
        read.append(item)
        if (size := size + records.size_of_passages(item)) > most_bytes:
            break
    if not output.embedding_model:
        return read, False
    # The index cannot have been prepared for vectors of an unknown dimension.
    dimension = sender.target.dimension
    is_prepared = embedding and dimension and dimension == embedding.dimension
    lacking = [i for i in read if i.passages and (i.lacks_vectors or not is_prepared)]
    lacking = [] if output.is_built_in else lacking
    interim = [item for item in lacking if _may_be_too_open(output, item)]
    leaving = {item.key for item in interim}
    if embedding:
        staying = [item for item in read if item.passages and item.key not in leaving]
        vectors.use(embedding, staying, db_clock.now())
    if waiting := [item for item in lacking if item.key not in leaving]:
        passage_deliveries.put_off(waiting)
    unready = {item.key for item in lacking}
    removals = [replace(i, document_id=None, passages=(), is_interim=True) for i in interim]
    return removals + [item for item in read if item.key not in unready], bool(waiting)


def _may_be_too_open(output: Output, item: Item) -> bool:
    """Whether its earlier version may have an `access` that lets in people who have lost theirs."""
    is_restricted = passage_deliveries.is_filtered_out_for_some(output, item)
    was_sent = item.sent_version > 0 or item.sent_access is not None
    return is_restricted and was_sent and item.sent_access != item.access


def confirm(output: Output, items: Sequence[Item], now: datetime) -> None:
    unused = [i.key for i in items if i.document_id is None or not output.embedding_model]
    vectors.release(output.pk, unused, now)
    passage_deliveries.confirm(output, items)
