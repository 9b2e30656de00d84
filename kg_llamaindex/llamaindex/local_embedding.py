"""A sentence-embedding model in ONNX form."""

import json
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from tokenizers import Tokenizer

from kg_llamaindex.errors import ModelError
from kg_llamaindex.llamaindex.batch_embedding import BatchEmbedding
from kg_llamaindex.providers.families import Family, Pooling
from kg_llamaindex.providers.local import hub

MAX_TOKENS = 256
"""The length that MiniLM was trained on. Keyword search covers the rest of a chunk."""

_FILES = ("onnx/model.onnx", "tokenizer.json")
_DECLARATIONS = ("1_Pooling/config.json", "config_sentence_transformers.json")
_POOLINGS: dict[str, Pooling] = {
    "mean": "mean",
    "mean_tokens": "mean",
    "cls": "cls",
    "cls_token": "cls",
}


class LocalEmbedding(BatchEmbedding):
    """Loads on first use, from a hub repository or a folder laid out like one."""

    pooling: Pooling = "mean"

    def __init__(self, model: str) -> None:
        super().__init__(model_name=f"local:{model}", embed_batch_size=256)

    def declared_family(self) -> Family:
        """Return what the model's sentence-transformers files say, where it has them."""
        model = self.model_name.removeprefix("local:")
        pooling, settings = (_declared(model, name) for name in _DECLARATIONS)
        modes = {
            key.removeprefix("pooling_mode_") for key, is_on in pooling.items() if is_on is True
        }
        modes = (
            {pooling["pooling_mode"]} if "pooling_mode" in pooling else modes - {"include_prompt"}
        )
        kinds = {_POOLINGS.get(mode) for mode in modes} or {"mean"}
        if len(kinds) > 1 or not (kind := kinds.pop()):
            raise ModelError(
                f"{model} pools by {' and '.join(sorted(modes))}, which the local embedder cannot "
                "do. Choose another model, or serve it and name it as compatible:MODEL@URL."
            )
        prompts = settings.get("prompts") or {}
        return Family(
            prompts.get("query", ""), prompts.get("document") or prompts.get("passage", ""), kind
        )

    def _get_text_embeddings(self, texts: list[str]) -> list[list[float]]:
        session, tokenizer = _load(self.model_name.removeprefix("local:"))
        encoded = tokenizer.encode_batch(texts)
        by_length: dict[int, list[int]] = {}
        for position, encoding in enumerate(encoded):
            by_length.setdefault(len(encoding), []).append(position)
        # Texts of one length need no padding, so a vector does not depend on its neighbours.
        vectors: list[list[float]] = [[] for _ in texts]
        for positions in by_length.values():
            ids = np.array([encoded[position].ids for position in positions], dtype=np.int64)
            given = {"input_ids": ids, "attention_mask": np.ones_like(ids)}
            inputs = {i.name: given.get(i.name, np.zeros_like(ids)) for i in session.get_inputs()}
            tokens = session.run(None, inputs)[0]
            means = tokens.mean(axis=1) if self.pooling == "mean" else tokens[:, 0]
            means /= np.linalg.norm(means, axis=1, keepdims=True)
            for position, mean in zip(positions, means.tolist(), strict=True):
                vectors[position] = mean
        return vectors


def _declared(model: str, name: str) -> dict[str, Any]:
    folder, file = Path(model).expanduser(), None
    if folder.is_dir():
        file = folder / name
    elif not (file := hub.cached(model, name)) and not hub.cached(model, _FILES[0]):
        # Fetched before the weights, so that a later run knows without asking.
        file = hub.fetch(model, [name])[0] if name in hub.list_files(model) else None
    return dict(json.loads(file.read_bytes())) if file and file.is_file() else {}


@cache
def _load(model: str) -> tuple[Any, Tokenizer]:
    folder = Path(model).expanduser()
    paths = [folder / name for name in _FILES] if folder.is_dir() else hub.fetch(model, _FILES)
    if missing := [path for path in paths if not path.is_file()]:
        raise ModelError(f"There is no {missing[0]}. An embedder needs {' and '.join(_FILES)}.")
    tokenizer = Tokenizer.from_file(str(paths[1]))
    tokenizer.no_padding()
    tokenizer.enable_truncation(MAX_TOKENS)
    options = onnxruntime.SessionOptions()
    # Idle threads that spin would take the cores from the language model.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    onnxruntime.disable_telemetry_events()
    session = onnxruntime.InferenceSession(str(paths[0]), options, ["CPUExecutionProvider"])
    return session, tokenizer
