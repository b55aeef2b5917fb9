import hashlib
import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from noema_cognition.recall.columns import Scores
from noema_core.base.errors import NoemaError

_FILES = ("tokenizer.json", "onnx/model.onnx")
_MAX_TOKENS = 256
# Enough to fill the token limit. A huge text is cut here, before the cost of tokenising it.
_MAX_CHARS = 4000


def fetch(name: str) -> list[Path]:
    """The model's files, from a folder or from the hub. Cached files cause no request."""
    folder = Path(name).expanduser()
    if folder.is_dir() or name.startswith(("/", ".", "~")):
        if missing := [file for file in _FILES if not (folder / file).is_file()]:
            raise NoemaError(f"the folder has no {missing[0]}")
        return [folder / file for file in _FILES]

    from huggingface_hub import hf_hub_download, try_to_load_from_cache
    from huggingface_hub.utils.tqdm import disable_progress_bars

    disable_progress_bars()
    cached = {file: try_to_load_from_cache(name, file) for file in _FILES}
    return [
        Path(path if isinstance(path, str) else hf_hub_download(name, file))
        for file, path in cached.items()
    ]


class EmbeddingModel:
    """A sentence embedding model in ONNX form. Its slow imports are deferred until it loads."""

    def __init__(self, tokenizer_file: Path, weights_file: Path) -> None:
        # Otherwise it makes a device id and reports to its maker, before any call could stop it.
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        import onnxruntime
        from tokenizers import Tokenizer, Truncation

        tokenizer = Tokenizer.from_file(tokenizer_file)
        tokenizer.padding, tokenizer.truncation = None, Truncation(_MAX_TOKENS)
        self._tokenizer = tokenizer.compile()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(
            weights_file, options, providers=["CPUExecutionProvider"]
        )
        self._inputs = [each.name for each in self._session.get_inputs()]
        with weights_file.open("rb") as weights:
            self.digest = hashlib.file_digest(weights, "sha256").hexdigest()[:12]

    def embed(self, texts: Sequence[str]) -> Scores:
        """For each text, the mean of its tokens' vectors, at unit length."""
        tokens = [self._tokenizer.encode(text[:_MAX_CHARS]).ids for text in texts]
        vectors: dict[int, Scores] = {}
        # Texts of one length run together, which is several times as fast and needs no padding.
        for length in set(map(len, tokens)):
            places = [at for at, each in enumerate(tokens) if len(each) == length]
            ids = np.array([tokens[at] for at in places], np.int64)
            given = {
                "input_ids": ids,
                "attention_mask": np.ones_like(ids),
                "token_type_ids": np.zeros_like(ids),
            }
            by_token = self._session.run(None, {name: given[name] for name in self._inputs})[0]
            vectors.update(zip(places, by_token.mean(axis=1), strict=True))
        means = np.array([vectors[at] for at in range(len(texts))])
        unit: Scores = means / np.linalg.norm(means, axis=1, keepdims=True)
        return unit
