"""The part of an output's form that names its embedding model."""

from collections.abc import Mapping
from typing import Any

from django import forms

from jobs.fields import Secret, Server, Text
from jobs.forms.stored_secrets import ask_again, destination
from jobs.models import Output
from jobs.models.output import EMBEDDING_TOKEN
from jobs.outputs import kind_named
from jobs.outputs.embedders import local


class EmbeddingServer(Server):
    def to_python(self, value: Any) -> str:
        return super().to_python(value).removesuffix("/embeddings")


FIELDS: dict[str, forms.Field] = {
    "embedding_model": Text(
        "Embedding model",
        "Gives each passage a vector. Its name on the server or, with no server, a name such as "
        "all-MiniLM-L6-v2 or the full path of a model’s folder.",
        required=False,
        max_length=500,
    ),
    "embedding_url": EmbeddingServer(
        "Embedding server",
        "Any with OpenAI’s API, such as http://ollama.example.com:11434/v1. Empty: the model is "
        "downloaded, and runs in crawladmin.",
        required=False,
    ),
    EMBEDDING_TOKEN: Secret("Embedding server’s token", "It has no spaces.", "[!-~]+"),
}
COLUMNS = ("embedding_model", "embedding_url")


def is_offered(output: Output) -> bool:
    return output.is_built_in or kind_named(output.kind).carries_passages


def check(
    form: forms.BaseForm, stored: Output, kept: dict[str, str], typed: Mapping[str, str]
) -> None:
    """Adds the errors. Takes the stored token out of `kept` once there is no server for it."""
    data = form.cleaned_data
    if not data.keys() >= FIELDS.keys():
        return
    model, url = data["embedding_model"], data["embedding_url"]
    if not url:
        kept.pop(EMBEDDING_TOKEN, None)
        if EMBEDDING_TOKEN in typed:
            form.add_error("embedding_url", "A token needs the address of its server.")
    elif EMBEDDING_TOKEN in kept and destination(url) != destination(stored.embedding_url):
        form.add_error(EMBEDDING_TOKEN, ask_again(FIELDS[EMBEDDING_TOKEN]))
    if url and not model:
        form.add_error("embedding_model", "Name the model that the server should use.")
    is_new = (model, url) != (stored.embedding_model, stored.embedding_url)
    if is_new and model and not (url or local.is_installed()):
        form.add_error("embedding_model", local.NOT_INSTALLED)
    if model and data.get("passages") is False:
        form.add_error("passages", "An embedding model needs passages. Turn both on, or both off.")
