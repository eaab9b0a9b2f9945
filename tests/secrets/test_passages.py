"""Restricted text reaches neither an output that withholds it nor that output's model."""

import json

import pytest
from django.conf import settings
from django.utils import timezone

from jobs.config import history, installation
from jobs.config.yaml_file import File
from tests.outputs.embedding_server import TOKEN, EmbeddingServer
from tests.secrets.restricted import MARKER

pytestmark = pytest.mark.slow


def _add_output(name, model, **more):
    embedding = {"url": f"{model.url}/v1", "model": f"{name}-8", "token": TOKEN}
    output = {"name": name, "kind": "folder", "path": name, "embedding": embedding, **more}
    text = json.dumps({"outputs": [output]})
    installation.apply(File(text), history.Actor("test", "apply"), False, timezone.now())


def _records(name):
    files = (settings.HOME / "outputs" / name).glob("*.jsonl")
    return [line for file in files for line in file.read_text().splitlines()]


def _marked(texts):
    return [text for text in texts if MARKER in text.lower()]


def test_passages_and_embedding_servers_get_only_what_their_output_may(restricted):
    crawlers = [*restricted.crawlers, restricted.of_a_group]
    with EmbeddingServer() as of_public, EmbeddingServer() as of_filtered:
        _add_output("public", of_public)
        _add_output("filtered", of_filtered, restricted="filtered")
        for crawler in crawlers:
            restricted.send_to(crawler, "public", "filtered")
            crawler.settle()

    assert _marked(of_filtered.texts)
    marked = [json.loads(line) for line in _marked(_records("filtered"))]
    assert all(record["vector"] for record in marked)
    assert len(accesses := {record["access"] for record in marked}) > 2
    assert "everyone" not in accesses

    assert "For all." in " ".join(of_public.texts)
    assert "For all." in " ".join(_records("public"))
    assert _marked(call.body.decode() for call in of_public.calls) == []
    assert _marked(_records("public")) == []
