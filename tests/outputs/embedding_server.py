"""A server with OpenAI's embeddings API, whose model counts words."""

import re
from zlib import crc32

from tests.outputs.imitations import Server

TOKEN = "sk-embedding-token-for-tests"


def vector_of(text, dimension=16):
    numbers = [0.1] * dimension
    for word in re.findall(r"\w+", text.lower()):
        numbers[crc32(word.encode()) % dimension] += 1
    return numbers


class EmbeddingServer(Server):
    """A model's name ends in its dimension. `alter` may change the vectors of an answer."""

    def __init__(self):
        super().__init__()
        self.texts, self.alter = [], lambda data: data

    def settings(self, model="words-16"):
        return {
            "embedding_url": f"{self.url}/v1",
            "embedding_model": model,
            "embedding_token": TOKEN,
        }

    def take(self):
        """The texts that it has embedded since the last time."""
        texts, self.texts = self.texts, []
        return texts

    def answer(self, call):
        if (call.method, call.path) != ("POST", "/v1/embeddings"):
            return 404, {"error": {"message": "No such route"}}
        if (given := call.headers["Authorization"]) != f"Bearer {TOKEN}":
            return 401, {"error": {"message": f"Incorrect key: {given}"}}
        texts, dimension = call.json["input"], int(call.json["model"].rpartition("-")[2])
        self.texts += texts
        data = [{"index": n, "embedding": vector_of(t, dimension)} for n, t in enumerate(texts)]
        return 200, {"object": "list", "data": self.alter(data)}
