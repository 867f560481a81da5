"""Dictionary encoding across batches. Codes start at 0, in order of first occurrence.

Values are identified by their 64-bit hashes. Among n values, the probability that any two are merged is
n² / 2⁶⁵: 1 in 4 million for 3 million values. A collision does not depend on row order.
"""

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from audit.arrays import BoolArray, KeyArray
from audit.errors import AuditError
from audit.ingest.key_index import NULL_CODE, KeyIndex
from audit.ingest.parsers.strings import DictionaryColumn, to_mask

_MAX_DICTIONARY_BYTES = 2**31 - 1


class DictionaryEncoder:
    """Unless `should_retain_values` is true, only the hashes are stored, and `dictionary` is empty."""

    def __init__(self, should_retain_values: bool = True) -> None:
        self._index = KeyIndex()
        self.should_retain_values = should_retain_values
        self._chunks = [pa.nulls(0, pa.string())]

    def __len__(self) -> int:
        return len(self._index)

    @property
    def keys(self) -> KeyArray:
        """The hash of each value, by code."""
        return self._index.keys

    @property
    def dictionary(self) -> pa.Array:
        """The values, by code."""
        if len(self._chunks) > 1:
            if sum(chunk.nbytes for chunk in self._chunks) > _MAX_DICTIONARY_BYTES:
                raise AuditError(
                    "The distinct values of one column exceed the limit of 2 GB. Use shorter ids."
                )
            self._chunks = [pa.concat_arrays(self._chunks)]
        return self._chunks[0]

    def encode_column(self, column: DictionaryColumn) -> NDArray[np.int32]:
        """Add the values of `column` to the dictionary. Return each row's code, or NULL_CODE for a blank."""
        entry_codes, previous_size = np.full(len(column.dictionary), NULL_CODE, np.int32), len(self)
        is_pending = to_mask(column.dictionary.is_valid())
        if not column.is_compact:
            # An unused entry must not be added. Usually all entries are known, which saves finding them.
            entry_codes[is_pending] = self._index.find_codes(column.keys[is_pending])
            is_pending = is_pending & (entry_codes == NULL_CODE)
        if is_pending.any():
            is_pending = is_pending & column.find_used_entries()
            entries = slice(None) if is_pending.all() else is_pending
            entry_codes[entries] = self._index.add_keys(column.keys[entries])
        if self.should_retain_values and len(self) > previous_size:
            new_index = np.flatnonzero(entry_codes >= previous_size)
            entry_index = np.empty(len(self) - previous_size, np.intp)
            entry_index[entry_codes[new_index] - previous_size] = new_index
            self._chunks.append(column.dictionary.take(entry_index))
        return column.take_by_code(entry_codes)

    def has_keys(self, keys: KeyArray) -> BoolArray:
        """Return the mask of the hashes in `keys` whose value is in the dictionary."""
        return np.asarray(self._index.find_codes(keys) != NULL_CODE)

    def find_codes(self, column: DictionaryColumn) -> NDArray[np.int32]:
        """Return the code of each row, or NULL_CODE for a value that is not in the dictionary."""
        entry_codes = self._index.find_codes(column.keys)
        entry_codes[to_mask(column.dictionary.is_null())] = NULL_CODE
        return column.take_by_code(entry_codes)
