"""Turns text into a vector, with a sentence-embedding model in the ONNX format."""

import hashlib
import os
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer, Truncation

from hookline.core.errors import HooklineError
from hookline.core.files import short_path
from hookline.core.hub import OnProgress, fetch
from hookline.core.text import one_line
from hookline.tools.knowledge.embeddings.protocol import REPOSITORY

Vector = NDArray[np.float32]

_TOKENIZER = "tokenizer.json"
_NETWORKS = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model_quantized.onnx", "model.onnx")
"""Where a model's folder may have its network, in order of preference."""
_MAX_TOKENS = 256
"""The length that MiniLM is meant for. Its `tokenizer.json` would pad and cut at 128."""
_UNKNOWN_TOKENS = ("[UNK]", "<unk>")
_ADVICE = f"Set knowledge.embeddingModel to a folder that holds a copy of {REPOSITORY}."


class Encoder:
    """A loaded model, which several threads may use at once."""

    def __init__(self, network: Path, tokenizer: Path) -> None:
        """Load the two files. Raises `HooklineError` if they are not a usable model."""
        # ONNX Runtime reports to Microsoft unless this is set before it is imported.
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # The other cores are for the user's own work.
        try:
            self._tokenizer = Tokenizer.from_file(str(tokenizer)).compile()
            self._session = onnxruntime.InferenceSession(
                network, options, providers=["CPUExecutionProvider"]
            )
            self.width = len(self.encode("A first text shows whether the model works."))
        except Exception as error:  # The errors of the two libraries share no narrower class.
            raise HooklineError(
                f"Cannot load the embedding model {short_path(network)} with its {_TOKENIZER}: "
                f"{one_line(str(error)).rstrip('.')}. {_ADVICE}"
            ) from None
        self.id = hashlib.sha256(network.read_bytes() + tokenizer.read_bytes()).hexdigest()[:16]
        """Identifies the model by its content, since two models' vectors cannot be compared."""

    def encode(self, text: str) -> Vector:
        """Return the mean of the tokens' vectors, scaled to length 1.

        Texts are not batched: a quantized model's result would depend on the rest of the batch.
        """
        tokens = self._tokenizer.encode(text, padding=None, truncation=Truncation(_MAX_TOKENS))
        ids = np.array([tokens.ids], dtype=np.int64)
        known = {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.zeros_like(ids),
        }
        inputs = {each.name: known[each.name] for each in self._session.get_inputs()}
        mean: Vector = self._session.run(None, inputs)[0][0].mean(axis=0, dtype=np.float32)
        return mean / np.linalg.norm(mean)

    def can_read(self, text: str) -> bool:
        """Tell whether most of a text's tokens are in the vocabulary.

        All text in a script that the model lacks, such as Thai, gets nearly the same vector.
        """
        ids = self._tokenizer.encode(text, add_special_tokens=False, padding=None).ids
        unknown = sum(self._tokenizer.id_to_token(each) in _UNKNOWN_TOKENS for each in ids)
        return unknown < len(ids) / 2


def download_model(on_progress: OnProgress) -> Encoder:
    """Load MiniLM, downloading it if need be. Raises `HooklineError`."""
    network, tokenizer = (
        fetch(REPOSITORY, file, on_progress, _ADVICE) for file in (_NETWORKS[0], _TOKENIZER)
    )
    return Encoder(network, tokenizer)


def read_model(folder: Path) -> Encoder:
    """Load the model in a folder of the user's. Raises `HooklineError`."""
    networks = [folder / name for name in _NETWORKS if (folder / name).is_file()]
    if not networks or not (folder / _TOKENIZER).is_file():
        raise HooklineError(
            f"There is no embedding model in {short_path(folder)}. Set knowledge.embeddingModel "
            f"to a folder that has {_TOKENIZER}, and model.onnx or onnx/model.onnx."
        )
    return Encoder(networks[0], folder / _TOKENIZER)
