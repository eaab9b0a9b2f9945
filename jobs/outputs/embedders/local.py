"""An ONNX model in this process, run by fastembed, which the extra `embeddings` installs."""

import json
import os
import threading
import uuid
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from django.conf import settings

from jobs.outputs.base import Down
from jobs.outputs.embedders.base import Embedder

NOT_INSTALLED = (
    "A local model needs the extra “embeddings”: on every machine, run "
    "“.venv/bin/pip install -e '.[embeddings]'” in crawladmin’s checkout. "
    "Or give the address of an embedding server."
)
_MINILM = "Xenova/all-MiniLM-L6-v2"
_OTHER_NAMES = {f"{owner}all-minilm-l6-v2" for owner in ("", "xenova/", "sentence-transformers/")}
_MODEL_FILES = ("onnx/model.onnx", "model.onnx")
_POOLING = "1_Pooling/config.json"
_OTHER_FILES = ("config.json", "tokenizer.json", "tokenizer_config.json", "special_tokens_map.json")
_loading: defaultdict[str, threading.Lock] = defaultdict(threading.Lock)


def is_installed() -> bool:
    return find_spec("fastembed") is not None


def full_name(model: str) -> str:
    return _MINILM if model.lower() in _OTHER_NAMES else model


class LocalEmbedder(Embedder):
    texts_at_once = 16

    def __init__(self, model: str) -> None:
        self._name = full_name(model)

    def numbers(self, texts: Sequence[str], is_query: bool, seconds: float | None) -> list[Any]:
        if not is_installed():
            raise Down(NOT_INSTALLED)
        try:
            with _loading[self._name]:
                model = _loaded(self._name)
        except Down:
            raise
        except Exception as error:
            raise Down(f"The model “{self._name}” could not be loaded: {error}") from None
        embed = model.query_embed if is_query else model.passage_embed
        return [vector.tolist() for vector in embed(list(texts))]


@lru_cache(maxsize=4)
def _loaded(name: str) -> Any:
    from fastembed import TextEmbedding
    from fastembed.common.model_description import ModelSource, PoolingType

    # Half of the cores are left to the crawl.
    threads = max((os.cpu_count() or 1) // 2, 1)
    options: dict[str, Any] = {"cache_dir": str(settings.HOME / "models"), "threads": threads}
    for known in (one["model"] for one in TextEmbedding.list_supported_models()):
        if name.lower() in (known.lower(), known.lower().partition("/")[2]):
            return TextEmbedding(known, **options)
    folder = Path(name) if Path(name).is_absolute() else _downloaded(name, options["cache_dir"])
    if not (file := _model_file(folder)):
        raise Down(f"“{name}” holds no ONNX model: it has neither {' nor '.join(_MODEL_FILES)}.")
    told = json.loads((folder / _POOLING).read_bytes()) if (folder / _POOLING).exists() else {}
    pooling = PoolingType.CLS if told.get("pooling_mode_cls_token") else PoolingType.MEAN
    pooling = PoolingType.LAST_TOKEN if told.get("pooling_mode_lasttoken") else pooling
    # fastembed takes each name once, and only reports the dimension that it is told.
    alias = uuid.uuid4().hex
    TextEmbedding.add_custom_model(alias, pooling, True, ModelSource(hf=name), 0, file)
    return TextEmbedding(alias, specific_model_path=str(folder), **options)


def _model_file(folder: Path) -> str:
    return next((file for file in _MODEL_FILES if (folder / file).is_file()), "")


def _downloaded(name: str, cache: str) -> Path:
    """The hub is asked only until a download has been completed."""
    from huggingface_hub import snapshot_download
    from huggingface_hub.utils.tqdm import disable_progress_bars

    folder = Path(cache) / name.replace("/", "--")
    if not (complete := folder / ".complete").exists():
        disable_progress_bars()
        weights = [f"{file}{ending}" for file in _MODEL_FILES for ending in ("", "_data")]
        snapshot_download(
            name, local_dir=folder, allow_patterns=[*weights, _POOLING, *_OTHER_FILES]
        )
        if _model_file(folder):
            complete.touch()
    return folder
