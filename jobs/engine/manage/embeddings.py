"""What an edit of an output means for its embedding, and trying a model."""

import contextlib
import secrets
import uuid

from jobs.engine.delivery import senders
from jobs.models import Embedding, Output, ReplacedModel, VectorUse
from jobs.outputs import embedders
from jobs.outputs.base import Down
from jobs.store import deliveries, vectors

_TRIAL_SECONDS = 30
_UNTRIED = {"failing_since": None, "failures": 0, "trouble": "", "error": ""}


def _first_key(output: Output) -> str:
    return embedders.model_key(output.embedding_url, output.embedding_model)


def key_of(output: Output) -> str:
    """What the vectors of an output's model are stored under."""
    replaced = ReplacedModel.objects.filter(first_key=_first_key(output)).first()
    return replaced.key if replaced else _first_key(output)


def sharing_model(output: Output) -> list[Output]:
    """The outputs that have this one's model, itself among them."""
    with_model = Output.objects.filter(deleting=False).exclude(embedding_model="").order_by("pk")
    return [one for one in with_model if _first_key(one) == _first_key(output)]


def replace_model(output: Output) -> None:
    """From now on, no vector that was stored for an output's model is reused."""
    new = {"key": secrets.token_hex(8)}
    ReplacedModel.objects.update_or_create(first_key=_first_key(output), defaults=new)


def follow(output: Output) -> None:
    """Brings a saved output's embedding in line with its settings, and ends its back-off."""
    if not output.embedding_model:
        if Embedding.objects.filter(output=output).delete()[0]:
            deliveries.awaiting_vectors(output.pk).update(awaits_vectors=False, pending=True)
        return
    left = VectorUse.objects.filter(output_id=output.pk)  # of an earlier model
    embedding, _ = Embedding.objects.get_or_create(output=output, defaults={"uses": left.count})
    model = key_of(output)
    values: dict[str, object] = {"retry_at": None}
    if model != embedding.model:
        values |= {"model": model, "dimension": vectors.dimension_of(model)}
        values |= {"revision": uuid.uuid4(), **_UNTRIED}
    Embedding.objects.filter(pk=embedding.pk).update(**values)


def try_model(output: Output) -> int:
    """Embeds a short text with the model of an output, saved or not, and returns the dimension."""
    with contextlib.closing(senders.embedder_for(output)) as embedder:
        embedder.dimension = vectors.dimension_of(key_of(output))
        try:
            return embedder.check(_TRIAL_SECONDS)
        except Down as error:
            raise Down(f"The embedding model fails. {error}") from None
