"""Converts SmolLM2 safetensors weights to a quantised GGUF file, without PyTorch."""

import json
from pathlib import Path
from typing import Any

import gguf
import ml_dtypes  # noqa: F401  Teaches NumPy the bfloat16 type that the weights are stored in.
import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open

from kg_llamaindex.errors import ModelError

_SMOLLM_VOCABULARY = 49152


def check_convertible(config: dict[str, Any], name: str) -> None:
    """Refuse other families: their tokenizers differ, and a wrong one yields fluent nonsense."""
    if config.get("model_type") != "llama" or config.get("vocab_size") != _SMOLLM_VOCABULARY:
        raise ModelError(
            f"{name} has no GGUF file, and only SmolLM2 weights can be converted. "
            "Name a GGUF file, or a hub repository that holds one."
        )


def convert(folder: Path, target: Path, quantisation: str) -> None:
    """Write the model in `folder` to `target`, which appears whole or not at all."""
    config = _read(folder / "config.json")
    check_convertible(config, str(folder))
    partial = target.with_suffix(".partial")
    writer = gguf.GGUFWriter(partial, "llama", use_temp_file=True)
    _describe_network(writer, config)
    _describe_tokenizer(writer, folder, config)
    _add_weights(writer, folder, config, gguf.GGMLQuantizationType[quantisation])
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    partial.replace(target)


def _read(path: Path) -> Any:
    return json.loads(path.read_text(encoding="utf-8"))


def _describe_network(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_rope_dimension_count(config["hidden_size"] // config["num_attention_heads"])
    writer.add_vocab_size(config["vocab_size"])


def _describe_tokenizer(writer: gguf.GGUFWriter, folder: Path, config: dict[str, Any]) -> None:
    tokenizer = _read(folder / "tokenizer.json")
    vocabulary = tokenizer["model"]["vocab"]
    tokens = sorted(vocabulary, key=vocabulary.get)
    control = {token["content"] for token in tokenizer["added_tokens"] if token["special"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types(
        [gguf.TokenType.CONTROL if token in control else gguf.TokenType.NORMAL for token in tokens]
    )
    merges = tokenizer["model"]["merges"]
    writer.add_token_merges([pair if isinstance(pair, str) else " ".join(pair) for pair in merges])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    writer.add_chat_template(_read(folder / "tokenizer_config.json")["chat_template"])


def _add_weights(
    writer: gguf.GGUFWriter, folder: Path, config: dict[str, Any], kind: gguf.GGMLQuantizationType
) -> None:
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for file in sorted(folder.glob("*.safetensors")):
        with safe_open(file, framework="numpy") as tensors:
            for key in tensors.keys():  # noqa: SIM118  Not a mapping.
                weights = tensors.get_tensor(key).astype(np.float32)
                if key.endswith("q_proj.weight"):
                    weights = _interleave(weights, config["num_attention_heads"])
                elif key.endswith("k_proj.weight"):
                    weights = _interleave(weights, config["num_key_value_heads"])
                name = str(names.get_name(key, try_suffixes=(".weight",)))
                if weights.ndim == 1:
                    writer.add_tensor(name, weights)
                    continue
                # The embedding matrix also produces the logits, so it keeps eight bits.
                stored = gguf.GGMLQuantizationType.Q8_0 if "embd" in name else kind
                writer.add_tensor(name, gguf.quantize(weights, stored), raw_dtype=stored)


def _interleave(weights: NDArray[np.float32], heads: int) -> NDArray[np.float32]:
    """Reorder each head's rows from two rotary halves to the pairs that llama.cpp rotates."""
    halves = weights.reshape(heads, 2, -1, weights.shape[1])
    return halves.transpose(0, 2, 1, 3).reshape(weights.shape)
