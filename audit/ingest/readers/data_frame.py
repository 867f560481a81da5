"""The reader for pandas data frames. Named index levels are read as columns."""

from collections.abc import Generator, Iterator, Sequence

import pyarrow as pa
lazy import pandas as pd

from audit.ingest.parsers.strings import combine_chunks
from audit.ingest.readers.base import BATCH_ROWS, RawBatch, make_row_numbers
from audit.ingest.readers.nested import NestedTableReader, SourceColumn, has_nested_cells, to_nested_array


class DataFrameReader(NestedTableReader):
    name = "data frame"

    def __init__(self, frame: pd.DataFrame) -> None:
        self._frame = frame
        headers = [_format_header(label) for label in frame.columns]
        self._index_levels = [
            level
            for level, label in enumerate(frame.index.names)
            if label is not None and _format_header(label) not in headers
        ]
        headers += [_format_header(frame.index.names[level]) for level in self._index_levels]
        super().__init__(self._iter_samples(headers))

    def iter_source_batches(self, columns: Sequence[SourceColumn], batch_size: int) -> Generator[RawBatch]:
        for start in range(0, len(self._frame), batch_size):
            rows = self._frame.iloc[start : start + batch_size]
            arrays = [_convert_column(self._get_column(rows, column.index)) for column in columns]
            yield RawBatch(arrays, make_row_numbers(start + 1, len(rows)))

    def _iter_samples(self, headers: Sequence[str]) -> Iterator[tuple[SourceColumn, pa.Array]]:
        for index, header in enumerate(headers):
            column, values = SourceColumn(header, index), self._get_column(self._frame, index)
            yield column, pa.nulls(0)
            if _is_nested(values):
                yield from (
                    (column, batch.columns[0]) for batch in self.iter_source_batches([column], BATCH_ROWS)
                )

    def _get_column(self, rows: pd.DataFrame, index: int) -> pd.Series | pd.Index:
        if index < rows.shape[1]:
            return rows.iloc[:, index]
        return rows.index.get_level_values(self._index_levels[index - rows.shape[1]])


def _is_nested(column: pd.Series | pd.Index) -> bool:
    if isinstance(column.dtype, pd.ArrowDtype):
        return bool(pa.types.is_nested(column.dtype.pyarrow_dtype))
    return column.dtype == object and has_nested_cells(column.to_numpy())


def _format_header(label: object) -> str:
    return " ".join(map(str, label)).strip() if isinstance(label, tuple) else str(label)


def _convert_column(column: pd.Series | pd.Index) -> pa.Array:
    if isinstance(column.dtype, pd.CategoricalDtype):
        codes = column.array.codes
        categories = _convert_column(column.dtype.categories)
        encoded = pa.DictionaryArray.from_arrays(codes, categories, mask=codes < 0)
        return encoded.dictionary_decode() if pa.types.is_nested(categories.type) else encoded
    if column.dtype == object or isinstance(column.dtype, pd.IntervalDtype | pd.PeriodDtype | pd.SparseDtype):
        return to_nested_array(column.astype(object).to_numpy(na_value=None))
    return combine_chunks(pa.array(column, from_pandas=True))
