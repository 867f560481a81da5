"""Integer codes for input records, and their order-independent reduction to one code per candidate."""

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from audit.arrays import BoolArray
from audit.ingest.tables import CandidateAttributes

type CodeArray = NDArray[np.int32]

BLANK = -1
CONFLICT = -2


def get_column(candidates: CandidateAttributes, name: str) -> pa.DictionaryArray:
    """Return the column `name`, or a column of nulls if the input does not have it."""
    if name in candidates.columns:
        return candidates.columns[name]
    return pa.nulls(len(candidates.candidate_index), pa.dictionary(pa.int32(), pa.string()))


def get_value_index(column: pa.DictionaryArray) -> CodeArray:
    """Return each record's index into `column.dictionary`, or -1 for a null."""
    value_index: CodeArray = column.indices.fill_null(-1).to_numpy().astype(np.int32)
    return value_index


def map_dictionary(column: pa.DictionaryArray, code_by_value: CodeArray) -> CodeArray:
    """Return each record's code, given one code per value of `column.dictionary`. Nulls map to BLANK."""
    return np.append(code_by_value, np.int32(BLANK)).take(get_value_index(column))


def map_mask(column: pa.DictionaryArray, mask_by_value: BoolArray) -> BoolArray:
    """Expand a mask over `column.dictionary` to the records. Nulls map to False."""
    record_mask: BoolArray = np.append(mask_by_value, False).take(get_value_index(column))
    return record_mask


def find_candidates(is_selected: BoolArray, candidates: CandidateAttributes) -> BoolArray:
    """Return a mask of the candidates who have a selected record."""
    has_record = np.zeros(candidates.candidate_count, np.bool_)
    has_record[candidates.candidate_index[is_selected]] = True
    return has_record


def merge_record_codes(
    record_codes: CodeArray, candidate_index: CodeArray, candidate_count: int
) -> CodeArray:
    """Return each candidate's only non-blank code, BLANK if it has none, or CONFLICT if it has several."""
    has_value = record_codes != BLANK
    if not has_value.all():
        record_codes, candidate_index = record_codes[has_value], candidate_index[has_value]
    # The writes are in random order, so they are faster if the array fits in the CPU cache.
    narrow_type = np.min_scalar_type(min(record_codes.min(initial=CONFLICT), ~record_codes.max(initial=0)))
    candidate_codes = np.full(candidate_count, BLANK, narrow_type)
    candidate_codes[candidate_index.astype(np.intp)] = record_codes.astype(narrow_type)
    if np.count_nonzero(candidate_codes != BLANK) < len(record_codes):
        candidate_codes[candidate_index[candidate_codes.take(candidate_index) != record_codes]] = CONFLICT
    return candidate_codes.astype(np.int32)
