"""Embedding models, which turn a text into a vector: on a server, or in this process."""

from hashlib import sha256

from jobs.outputs.embedders.base import Embedder
from jobs.outputs.embedders.local import LocalEmbedder, full_name
from jobs.outputs.embedders.server import ServerEmbedder


def embedder(url: str, model: str, token: str, authority: str) -> Embedder:
    return ServerEmbedder(url, model, token, authority) if url else LocalEmbedder(model)


def model_key(url: str, model: str) -> str:
    """What a model's vectors are stored under. Two servers may mean different models by a name."""
    named = "\n".join([url, model if url else full_name(model)])
    return sha256(named.encode()).hexdigest()[:16]
