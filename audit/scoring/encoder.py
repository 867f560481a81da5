"""Sentence embeddings of texts of any length. They need the optional extra `embeddings`."""

import hashlib
from collections.abc import Sequence
from functools import cached_property
from itertools import batched

import numpy as np

from audit.arrays import FloatArray
from audit.errors import AuditError, ConfigError

DEFAULT_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
MAX_CHUNK_TOKENS = 256


class TextEncoder:
    """Encodes a text as the token-weighted mean of its chunks' embeddings, scaled to unit length."""

    def __init__(self, model_name: str = DEFAULT_MODEL) -> None:
        """`model_name` is a name on the Hugging Face Hub, or a local directory."""
        try:
            from sentence_transformers import SentenceTransformer  # not lazy: it must raise in this block
        except ImportError:
            raise ConfigError(
                "Embeddings need sentence-transformers. Install bias-audit with its 'embeddings' extra."
            ) from None
        try:
            self._model = SentenceTransformer(model_name)
        except (OSError, ValueError) as error:
            raise AuditError(
                f"Cannot load the embedding model '{model_name}' ({type(error).__name__}). Expected a model "
                "that this machine can download from the Hugging Face Hub, or a local directory."
            ) from None
        # By hash of the chunk, so that no text is retained.
        self._embeddings: dict[bytes, FloatArray] = {}

    @cached_property
    def revision(self) -> str:
        """The hash of the model's weights, which a local directory has too."""
        digest = hashlib.sha256()
        for tensor in self._model.state_dict().values():
            digest.update(tensor.cpu().float().numpy().tobytes())
        return digest.hexdigest()

    def encode_texts(self, texts: Sequence[str]) -> FloatArray:
        """Return one row for each of `texts`. Each distinct chunk is encoded once, across calls."""
        chunks_by_text = {text: self._split_text(text) for text in dict.fromkeys(texts)}
        chunks = {hash_text(chunk): chunk for sizes in chunks_by_text.values() for chunk, _ in sizes}
        if new_keys := [key for key in chunks if key not in self._embeddings]:
            embeddings = self._model.encode([chunks[key] for key in new_keys], show_progress_bar=False)
            self._embeddings.update(zip(new_keys, embeddings, strict=True))
        vectors = {}
        for text, sizes in chunks_by_text.items():
            total = np.sum([size * self._embeddings[hash_text(chunk)] for chunk, size in sizes], 0, float)
            vectors[text] = total / np.linalg.norm(total)
        return np.array([vectors[text] for text in texts])

    def _split_text(self, text: str) -> list[tuple[str, int]]:
        """Return each chunk of `text` with its token count. The model would truncate a longer input."""
        tokenizer = self._model.tokenizer
        chunk_size = min(MAX_CHUNK_TOKENS, self._model.max_seq_length) - tokenizer.num_special_tokens_to_add()
        tokens = tokenizer(text, add_special_tokens=False, return_offsets_mapping=True, verbose=False)
        chunks = batched(tokens["offset_mapping"], chunk_size, strict=False)
        return [(text[offsets[0][0] : offsets[-1][1]], len(offsets)) for offsets in chunks] or [("", 1)]


def hash_text(text: str) -> bytes:
    return hashlib.sha256(text.encode()).digest()
