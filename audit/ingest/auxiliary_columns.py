"""Reading of the columns that only the studies use. Each becomes floats, with NaN for a blank."""

from collections import Counter
from collections.abc import Sequence
from functools import partial

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from audit.arrays import BoolArray, FloatArray, IntArray
from audit.config.columns import ValueType
from audit.config.settings import Settings
from audit.ingest.batches import ParsedBatch
from audit.ingest.dictionary_encoder import DictionaryEncoder
from audit.ingest.headers import format_quoted_list
from audit.ingest.parsers.levels import UNKNOWN_LEVEL, LevelParser
from audit.ingest.parsers.numbers import AMBIGUOUS_NUMBER_MESSAGE
from audit.ingest.row_scanner import RowError, TenantRowScanner
from audit.ingest.tables import AuxiliaryColumn

_BINARY_LEVELS = [("0", "1"), ("no", "yes"), ("n", "y"), ("f", "t")]
_MISSING_VALUE_MARKERS = ("?", "na", "n/a", "nan", "null", "-")
_UNKNOWN_LEVEL_HINTS = {
    "outcome": "Leave it empty where it is not known, and list yours in 'outcomes', the negative one first. "
    'To audit without it, set columns = { outcome = "" }.',
    "stage": "It must be the furthest stage reached, so never a rejection. "
    "Correct it, or list yours in 'stages'.",
}


class AuxiliaryColumnReader:
    """Reads those of the columns `names` that the table of `scanner` contains."""

    def __init__(self, scanner: TenantRowScanner, settings: Settings, names: Sequence[str]) -> None:
        source = scanner.source
        self.names = [name for name in names if name in source.columns]
        # The optional columns that are dropped, and the number of invalid values in each.
        self.invalid_counts: Counter[str] = Counter()
        self._scanner, self._settings, self._specs = scanner, settings, source.column_specs
        self._number_parsers = {
            name: source.create_number_parser(partial(scanner.scan_column, name)) for name in self.names
        }
        self._encoders = {name: DictionaryEncoder() for name in self.names}
        self._candidate_chunks: list[tuple[NDArray[np.int32], dict[str, FloatArray]]] = []
        # An invalid value is an error only in a column that the settings refer to. A column that is
        # matched by its header alone must not stop an audit that does not need it.
        self._required_names = {
            name for name, spec in self._specs.items() if spec.header is not None or self._get_levels(name)
        }
        self._required_names |= {*settings.columns, *(["outcome"] if settings.alternatives else [])}

    def parse_batch(self, batch: ParsedBatch) -> dict[str, FloatArray]:
        """Return one value per row for each column. `AuxiliaryColumn.decode_values` decodes them."""
        return {name: self._parse_column(name, batch) for name in self.names}

    def add_candidate_batch(self, batch: ParsedBatch, candidate_index: NDArray[np.int32]) -> None:
        """Parse and retain rows of the candidates table. `candidate_index` has one element per row."""
        if self.names:
            self._candidate_chunks.append((candidate_index, self.parse_batch(batch)))

    def build_columns(self, candidate_count: int) -> dict[str, AuxiliaryColumn]:
        return {
            name: self._build_column(name, candidate_count)
            for name in self.names
            if name not in self.invalid_counts
        }

    def _get_levels(self, name: str) -> Sequence[str]:
        """Return the configured levels of the column `name`, lowest first. Empty if there are none."""
        spec = self._specs[name]
        if spec.value_type is not ValueType.LEVEL or spec.setting is None:
            return ()
        return getattr(self._settings, spec.setting) or ()

    def _parse_column(self, name: str, batch: ParsedBatch) -> FloatArray:
        value_type = self._specs[name].value_type
        if value_type is ValueType.NUMBER:
            return self._parse_numbers(name, batch)
        codes: IntArray
        if value_type is ValueType.LEVEL:
            codes = self._parse_levels(name, batch)
        else:
            codes = self._encoders[name].encode_column(batch.text_columns[name])
        return np.where(codes >= 0, codes, np.nan)

    def _parse_numbers(self, name: str, batch: ParsedBatch) -> FloatArray:
        parsed = self._number_parsers[name].parse_column(batch.value_columns[name])
        description = "the value is not a finite number. Correct it, or leave it empty."
        self._record_invalid_values(name, description, batch, parsed.is_invalid)
        self._record_invalid_values(name, AMBIGUOUS_NUMBER_MESSAGE, batch, parsed.is_ambiguous)
        return np.where(parsed.is_invalid, np.nan, parsed.values)

    def _parse_levels(self, name: str, batch: ParsedBatch) -> NDArray[np.int8]:
        if level_names := self._get_levels(name):
            parser, expected = LevelParser(level_names), format_quoted_list(level_names, "or")
        else:
            # If there are exactly two badges, their names are also accepted as outcomes.
            badges = [self._settings.badges] if len(self._settings.badges) == 2 else []
            parser, expected = LevelParser(*badges, *_BINARY_LEVELS), "1 or 0, true or false, or yes or no"
        column = batch.text_columns[name]
        levels = column.take_by_code(parser.parse_values(column.dictionary))
        description = f"the {name} is not {expected}. {_UNKNOWN_LEVEL_HINTS[name]}"
        self._record_invalid_values(name, description, batch, levels == UNKNOWN_LEVEL)
        return levels

    def _record_invalid_values(
        self, name: str, description: str, batch: ParsedBatch, is_invalid: BoolArray
    ) -> None:
        if name in self._required_names:
            self._scanner.record_error(RowError(name, description), batch.record_numbers, is_invalid)
        elif is_invalid.any():
            self.invalid_counts[name] += int(is_invalid.sum())

    def _build_column(self, name: str, candidate_count: int) -> AuxiliaryColumn:
        column = self._infer_column_type(name) if len(self._encoders[name]) else AuxiliaryColumn()
        if not self._candidate_chunks:
            return column
        # The maximum over a candidate's rows is independent of row order, and is the furthest stage.
        by_candidate = np.full(candidate_count, np.nan)
        for candidate_index, values in self._candidate_chunks:
            np.fmax.at(by_candidate, candidate_index, column.decode_values(values[name]))
        return AuxiliaryColumn(levels=column.levels, by_candidate=by_candidate)

    def _infer_column_type(self, name: str) -> AuxiliaryColumn:
        """Return a numeric column if every value is a number, otherwise categories in alphabetical order."""
        dictionary = self._encoders[name].dictionary
        parsed = self._scanner.source.create_number_parser(lambda: [dictionary]).parse_column(dictionary)
        lowercase = pc.utf8_lower(dictionary)
        is_missing = np.isin(np.asarray(lowercase, object), _MISSING_VALUE_MARKERS)
        if not ((parsed.is_invalid | parsed.is_ambiguous) & ~is_missing).any():
            return AuxiliaryColumn(values_by_code=np.where(is_missing, np.nan, parsed.values))
        # Of the spellings that differ only in case, the first in sort order names the level.
        spellings = dict(
            sorted(zip(lowercase.to_pylist(), dictionary.to_pylist(), strict=True), reverse=True)
        )
        level_indices = np.asarray(pc.rank(lowercase, tiebreaker="dense"), float) - 1
        return AuxiliaryColumn(values_by_code=level_indices, levels=tuple(reversed(spellings.values())))
