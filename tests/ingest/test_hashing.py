"""The hashes that identify ids, and the table that numbers them."""

import numpy as np
import pyarrow as pa
import pytest

from audit.ingest import key_index
from audit.ingest.dictionary_encoder import DictionaryEncoder
from audit.ingest.key_index import NULL_CODE, KeyIndex
from audit.ingest.parsers import strings
from audit.ingest.parsers.string_buffers import hash_strings

MASK = 2**64 - 1


def hash_integer(value):
    """SplitMix64, as in Vigna's reference implementation."""
    value = (value + 0x9E3779B97F4A7C15) & MASK
    value = (value ^ value >> 30) * 0xBF58476D1CE4E5B9 & MASK
    value = (value ^ value >> 27) * 0x94D049BB133111EB & MASK
    return value ^ value >> 31


def hash_text(text):
    data = text.encode() + b"\x01"
    words = (int.from_bytes(data[start : start + 8], "little") for start in range(0, len(data), 8))
    return sum(hash_integer(word ^ hash_integer(position)) for position, word in enumerate(words)) & MASK


@pytest.mark.parametrize("lengths", [[0], [7], [8], [32], range(40)])
def test_hash_is_independent_of_the_other_strings(lengths):
    rng = np.random.default_rng(0)
    alphabet = list("ab01\0" if len(lengths) == 1 else "ab01\0é")
    texts = ["".join(rng.choice(alphabet, length).tolist()) for length in rng.choice(lengths, 200)]
    assert hash_strings(pa.array(texts)[3:]).tolist() == list(map(hash_text, texts[3:]))


@pytest.mark.parametrize("template", ["{0}", "{0:032}", "{1:08}{2:08}", "candidate-{1}-{2}@example.org"])
def test_structured_ids_have_distinct_and_uniform_hashes(template):
    keys = hash_strings(pa.array([template.format(index, *divmod(index, 300)) for index in range(90_000)]))
    assert len(np.unique(keys)) == len(keys)
    for digits in (keys & 255, keys >> 56):
        counts = np.bincount(digits.astype(int))
        assert ((counts - counts.mean()) ** 2 / counts.mean()).sum() < 348  # chi-squared(255), p = 0.0001


@pytest.mark.parametrize("seed", range(6))
def test_key_index_numbers_keys_by_first_occurrence(seed, monkeypatch):
    monkeypatch.setattr(key_index, "_BLOCK_SIZE", 50)
    rng, index, expected = np.random.default_rng(seed), KeyIndex(), {}
    # With an odd seed, all keys compete for the last slot.
    values = rng.integers(2**63, size=400, dtype=np.uint64) | np.uint64(0xFFFFFF * (seed % 2))
    for size in (0, 1, 3, 300, 7, 500):
        keys = rng.choice(values, size)
        assert index.find_codes(keys).tolist() == [expected.get(key, NULL_CODE) for key in keys]
        assert index.add_keys(keys).tolist() == [expected.setdefault(key, len(expected)) for key in keys]
    assert index.keys.tolist() == list(expected)


@pytest.mark.parametrize("has_many_values", [False, True])
def test_encoding_is_independent_of_the_cardinality_estimate(has_many_values, monkeypatch):
    monkeypatch.setattr(strings, "_has_many_values", lambda column: has_many_values)
    encoder = DictionaryEncoder()
    column = pa.chunked_array([["b", " a", None, "7.0"], ["", "a\u00a0", '="7"', "b"]])
    assert encoder.encode_column(strings.to_dictionary_column(column)).tolist() == [0, 1, -1, 2, -1, 1, 2, 0]
    assert encoder.dictionary.to_pylist() == ["b", "a", "7"]
