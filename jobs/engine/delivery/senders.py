"""Building an output's `Sender` from its stored settings."""

from collections.abc import Mapping

from jobs.models import Embedding, ManagedProperty, Output
from jobs.models.login import OTHER_KEY
from jobs.models.output import EMBEDDING_TOKEN, Restricted
from jobs.outputs import embedders, folder, kind_named
from jobs.outputs.base import Down, Sender, Target
from jobs.outputs.embedders.base import Embedder
from jobs.outputs.fields import Secret
from jobs.policy.content.field_names import ACCESS, OWN_FIELDS, field_of, optional_fields
from jobs.policy.content.properties import DEFAULT_MAPPINGS
from jobs.sealing import unsealed


def field_types(output_id: int | None, optional: Mapping[str, str]) -> dict[str, str]:
    """Each field's type, from the properties of the output's sources, or of all for a new one."""
    own = ManagedProperty.objects.all()
    own = own if output_id is None else own.filter(source__job__outputs=output_id)
    types = {mapping.name: mapping.type for mapping in DEFAULT_MAPPINGS}
    named = own.order_by("name").values_list("name", "type").distinct()
    types |= {field_of(name, optional): kind for name, kind in named}
    types |= optional
    return OWN_FIELDS | types | {"language": "keyword", "type": "keyword"}


def sender_for(output: Output, dimension: int | None = None) -> Sender:
    """Raises Down if the secrets cannot be decrypted, or another output has the same folder."""
    if (secrets := unsealed(output.sealed_secrets)) is None:
        raise Down(OTHER_KEY)
    secrets.pop(EMBEDDING_TOKEN, None)
    kind, has_vectors = kind_named(output.kind), bool(output.embedding_model)
    optional = optional_fields(output.markdown, output.passages, has_vectors)
    # A changed symbolic link can lead two outputs to one folder. The older output keeps it.
    others = sharing_folder(output, output.settings["path"]) if kind is folder.Folder else []
    if others and (output.pk is None or others[0].pk < output.pk):
        raise Down(folder_is_taken(others[0]))
    # The kind may have gained settings since the output was saved. Those get their defaults.
    usual = {
        name: "" if field.initial is None or isinstance(field, Secret) else field.initial
        for name, field in kind.settings.items()
    }
    target = Target(
        settings=usual | output.settings | secrets,
        types=field_types(output.pk, optional),
        field_names=output.field_names,
        authority=output.authority,
        signature=output.signature.bytes,
        learnt=output.learnt,
        is_filtered=output.restricted == Restricted.FILTERED,
        has_markdown=output.markdown,
        has_passages=output.passages,
        has_vectors=has_vectors,
        dimension=dimension or dimension_of(output),
    )
    return kind(target)


def dimension_of(output: Output) -> int | None:
    """Of the vectors of the output's model, once one is known."""
    if not (output.pk and output.embedding_model):
        return None
    return Embedding.objects.filter(output=output).values_list("dimension", flat=True).first()


def embedder_for(output: Output) -> Embedder:
    """Raises Down if the secrets cannot be decrypted."""
    if (secrets := unsealed(output.sealed_secrets)) is None:
        raise Down(OTHER_KEY)
    token = secrets.get(EMBEDDING_TOKEN, "")
    return embedders.embedder(output.embedding_url, output.embedding_model, token, output.authority)


def access_field(output: Output) -> str:
    """The output's name for the field `access`, or "" if it is left out."""
    return output.field_names.get(ACCESS, kind_named(output.kind).usual_name(ACCESS, "keyword"))


def sharing_folder(output: Output, path: str) -> list[Output]:
    """The other outputs that write to that folder, by whatever name. The oldest is first."""
    others = Output.objects.filter(kind=output.kind, deleting=False).exclude(pk=output.pk)
    return [one for one in others.order_by("pk") if folder.is_same(one.settings["path"], path)]


def folder_is_taken(by: Output) -> str:
    return (
        f"The output “{by}” writes to that folder, and each would undo the other’s work. "
        "Choose another folder."
    )
