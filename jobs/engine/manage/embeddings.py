"""What an edit of an output means for its embedding, and trying a model."""

import contextlib
import uuid

from jobs.engine.delivery import senders
from jobs.models import Embedding, Output, VectorUse
from jobs.outputs import embedders
from jobs.outputs.base import Down
from jobs.store import deliveries, vectors

_TRIAL_SECONDS = 30
_UNTRIED = {"failing_since": None, "failures": 0, "trouble": "", "error": ""}


def follow(output: Output, edition: str = "") -> None:
    """Brings a saved output's embedding in line with its settings, and ends its back-off.

    With a new `edition`, the model counts as another one.
    """
    if not output.embedding_model:
        if Embedding.objects.filter(output=output).delete()[0]:
            deliveries.awaiting_vectors(output.pk).update(awaits_vectors=False, pending=True)
        return
    left = VectorUse.objects.filter(output_id=output.pk)  # of an earlier model
    embedding, _ = Embedding.objects.get_or_create(output=output, defaults={"uses": left.count})
    edition = edition or embedding.edition
    model = embedders.model_key(output.embedding_url, output.embedding_model, edition)
    values: dict[str, object] = {"retry_at": None}
    if model != embedding.model:
        values |= {"model": model, "edition": edition, "dimension": vectors.dimension_of(model)}
        values |= {"revision": uuid.uuid4(), **_UNTRIED}
    Embedding.objects.filter(pk=embedding.pk).update(**values)


def try_model(output: Output) -> int:
    """Embeds a short text with the model of an output, saved or not, and returns the dimension."""
    saved = Embedding.objects.filter(output=output.pk).first() if output.pk else None
    edition = saved.edition if saved else ""
    model = embedders.model_key(output.embedding_url, output.embedding_model, edition)
    with contextlib.closing(senders.embedder_for(output)) as embedder:
        embedder.dimension = vectors.dimension_of(model)
        try:
            return embedder.check(_TRIAL_SECONDS)
        except Down as error:
            raise Down(f"The embedding model fails. {error}") from None
