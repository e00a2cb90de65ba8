"""Converts a SmolLM2 checkpoint from safetensors to GGUF."""

import json
import os
from collections.abc import Iterator
from pathlib import Path

import gguf
import ml_dtypes
import numpy as np
from numpy.typing import NDArray

from hookline.core.text import Json

Tensor = NDArray[np.float32]


def convert_smollm(source: Path, target: Path) -> None:
    """Write the checkpoint in the folder `source` to the GGUF file `target`, atomically."""
    config = json.loads((source / "config.json").read_bytes())
    draft = target.with_suffix(f".{os.getpid()}.tmp")
    try:
        writer = gguf.GGUFWriter(draft, "llama")
        _add_architecture(writer, config)
        _add_vocabulary(writer, source)
        names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
        for name, tensor in _tensors(source / "model.safetensors"):
            if name.endswith("q_proj.weight"):
                tensor = _in_rotary_order(tensor, config["num_attention_heads"])
            elif name.endswith("k_proj.weight"):
                tensor = _in_rotary_order(tensor, config["num_key_value_heads"])
            gguf_name = names.get_name(name, try_suffixes=(".weight",))
            assert gguf_name, name
            writer.add_tensor(gguf_name, tensor.astype(np.float16) if tensor.ndim > 1 else tensor)
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()
        writer.close()
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def _add_architecture(writer: gguf.GGUFWriter, config: Json) -> None:
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])


def _add_vocabulary(writer: gguf.GGUFWriter, source: Path) -> None:
    tokenizer = json.loads((source / "tokenizer.json").read_bytes())
    ids = tokenizer["model"]["vocab"]
    tokens = sorted(ids, key=ids.get)
    special = {token["content"] for token in tokenizer["added_tokens"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types(
        [gguf.TokenType.CONTROL if token in special else gguf.TokenType.NORMAL for token in tokens]
    )
    gguf.SpecialVocab(source, load_merges=True).add_to_gguf(writer)


def _tensors(path: Path) -> Iterator[tuple[str, Tensor]]:
    """Yield the name and values of each tensor in a safetensors file.

    The file holds a length, a JSON index of that length, and then the raw values.
    """
    with path.open("rb") as file:
        index = json.loads(file.read(int.from_bytes(file.read(8), "little")))
        data_start = file.tell()
        index.pop("__metadata__", None)
        for name, entry in index.items():
            start, end = entry["data_offsets"]
            file.seek(data_start + start)
            values = np.frombuffer(file.read(end - start), ml_dtypes.bfloat16)
            yield name, values.astype(np.float32).reshape(entry["shape"])


def _in_rotary_order(weights: Tensor, heads: int) -> Tensor:
    """Interleave the two halves in which Transformers stores each head, as llama.cpp expects."""
    halves = weights.reshape(heads, 2, -1, weights.shape[1])
    return halves.swapaxes(1, 2).reshape(weights.shape)
