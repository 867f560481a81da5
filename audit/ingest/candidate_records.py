"""The distinct combinations of candidate and attribute values in the two tables."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from audit.arrays import IntArray
from audit.config.columns import ColumnRole
from audit.config.settings import Settings
from audit.errors import ValidationErrors
from audit.formatting import format_count
from audit.ingest.bands import assign_bands
from audit.ingest.batches import ParsedBatch
from audit.ingest.dictionary_encoder import DictionaryEncoder
from audit.ingest.key_index import NULL_CODE
from audit.ingest.parsers.numbers import AMBIGUOUS_NUMBER_MESSAGE
from audit.ingest.source import PartitionedSource
from audit.ingest.tables import NO_TIME, CandidateAttributes
from audit.stats.hashing import combine_hashes

# A reserved name, so it cannot collide with an attribute.
_INDEX_COLUMN = "candidate_id"
_MIN_BUFFERED_ROWS = 1 << 20

# The candidate index of each record, and its code in each attribute column, in a narrow type.
type _Records = dict[str, NDArray[Any]]


class CandidateRecords:
    def __init__(
        self, sources: Sequence[PartitionedSource], settings: Settings, excluded_names: Collection[str] = ()
    ) -> None:
        self._settings = settings
        names = [
            name
            for name, spec in settings.column_specs.items()
            if spec.role is ColumnRole.PERSON and name not in excluded_names
        ]
        self._sources = {name: source for name in names for source in sources if name in source.columns}
        self._encoders = {name: DictionaryEncoder() for name in self._sources}
        # Only the first chunk is free of duplicates.
        self._chunks: list[_Records] = [
            {_INDEX_COLUMN: np.empty(0, np.int32)} | dict.fromkeys(self._encoders, np.empty(0, np.int8))
        ]
        self._latest_scoring_times = np.empty(0, np.int64)  # By candidate index.

    def add_batch(self, batch: ParsedBatch, candidate_index: NDArray[np.int32]) -> None:
        """Add the attribute columns of `batch`. `candidate_index` has one element per row."""
        if "date_of_birth" in self._sources and "scored_at" in batch.value_columns:
            self._add_scoring_times(batch.value_columns["scored_at"], candidate_index)
        if self._encoders.keys().isdisjoint(batch.text_columns):
            return
        columns = {
            name: encoder.encode_column(batch.text_columns[name]).astype(
                np.min_scalar_type(-len(encoder) - 1)
            )
            if name in batch.text_columns
            else np.full(len(candidate_index), NULL_CODE, np.int8)
            for name, encoder in self._encoders.items()
        }
        self._chunks.append({_INDEX_COLUMN: candidate_index, **columns})
        # The buffer is larger than the distinct records, so that merging takes O(n) time in total.
        distinct_count, *buffered_counts = (len(chunk[_INDEX_COLUMN]) for chunk in self._chunks)
        if sum(buffered_counts) > max(_MIN_BUFFERED_ROWS, 3 * distinct_count):
            self._merge_chunks()

    def build_attributes(
        self, candidate_count: int, weights: IntArray | None, errors: ValidationErrors
    ) -> CandidateAttributes:
        """Return the records with `bands` applied. Add an error for a column that cannot be banded.

        If there are dates of birth, the column "scored_at" holds the latest scoring date of each candidate.
        """
        records = self._merge_chunks()
        dictionaries = {name: encoder.dictionary for name, encoder in self._encoders.items()}
        for name in self._settings.bands:
            if name not in dictionaries:
                continue
            codes = records[name]
            bands = pc.dictionary_encode(self._bin_dictionary(name, codes[codes != NULL_CODE], errors))
            codes = np.append(bands.indices.to_numpy(), np.int32(NULL_CODE))[codes]
            records = _drop_duplicates(records | {name: codes})
            dictionaries[name] = bands.dictionary
        columns = {}
        for name, dictionary in dictionaries.items():
            codes = records[name]
            columns[name] = pa.DictionaryArray.from_arrays(codes, dictionary, mask=codes == NULL_CODE)
        candidate_index = records[_INDEX_COLUMN]
        if len(self._latest_scoring_times):
            times = _pad_times(self._latest_scoring_times, candidate_count)[candidate_index]
            dates = times.astype("datetime64[us]").astype("datetime64[D]")
            columns["scored_at"] = pa.array(dates, mask=np.isnat(dates)).dictionary_encode()
        return CandidateAttributes(candidate_count, candidate_index, columns, weights)

    def _merge_chunks(self) -> _Records:
        columns = {
            name: np.concatenate([chunk.pop(name) for chunk in self._chunks])
            for name in list(self._chunks[0])
        }
        self._chunks = [_drop_duplicates(columns)]
        return self._chunks[0]

    def _add_scoring_times(self, times: NDArray[np.int64], candidate_index: NDArray[np.int32]) -> None:
        min_length = int(candidate_index.max(initial=-1)) + 1
        self._latest_scoring_times = _pad_times(self._latest_scoring_times, min_length)
        np.maximum.at(self._latest_scoring_times, candidate_index, times)

    def _bin_dictionary(self, name: str, codes: NDArray[np.int32], errors: ValidationErrors) -> pa.Array:
        """Return the band of each dictionary entry of the column `name`. `codes` are its non-null records."""
        source, dictionary = self._sources[name], self._encoders[name].dictionary
        parsed = source.create_number_parser(lambda: [dictionary]).parse_column(dictionary)
        location = source.describe_column(name)
        if ambiguous_count := int(parsed.is_ambiguous[codes].sum()):
            errors.add_message(
                f"{location} ({format_count(ambiguous_count, 'value')}): {AMBIGUOUS_NUMBER_MESSAGE}"
            )
        if 2 * (invalid_count := int(parsed.is_invalid[codes].sum())) > len(codes):
            errors.add_message(
                f"{location}: {invalid_count:,} of {format_count(len(codes), 'value')} are not numbers, so "
                "'bands' cannot be applied. If the values are group names, list the column in 'attributes' "
                "instead."
            )
        return assign_bands(dictionary, parsed.values, self._settings.bands[name])


def _pad_times(times: NDArray[np.int64], min_length: int) -> NDArray[np.int64]:
    return np.pad(times, (0, max(min_length - len(times), 0)), constant_values=NO_TIME)


def _drop_duplicates(records: _Records) -> _Records:
    candidate_index = records[_INDEX_COLUMN]
    has_record = np.zeros(candidate_index.max(initial=-1) + 1, bool)
    has_record[candidate_index] = True
    if np.count_nonzero(has_record) == len(candidate_index):
        return records
    # Most duplicates equal the candidate's first record, and comparing is faster than hashing.
    row_index = np.arange(len(candidate_index))
    first_index = np.empty(len(has_record), np.intp)
    first_index[candidate_index[::-1]] = row_index[::-1]
    first_index = first_index.take(candidate_index)
    other_index = np.flatnonzero(
        np.any([codes != codes.take(first_index) for codes in records.values()], axis=0)
    )
    keys = combine_hashes(
        np.zeros(len(other_index), np.uint64), (codes[other_index] for codes in records.values())
    )
    is_retained = first_index == row_index
    is_retained[other_index[np.unique(keys, return_index=True)[1]]] = True
    return {name: codes[is_retained] for name, codes in records.items()}
