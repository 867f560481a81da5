"""The interface of all readers: a list of headers, and Arrow batches of the requested columns."""

from abc import ABC, abstractmethod
from collections.abc import Generator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from audit.ingest.headers import HeaderMatcher
from audit.ingest.redaction import format_read_error

BATCH_ROWS = 1 << 19
BATCH_BYTES = 16 * 2**20


@dataclass(frozen=True)
class RawBatch:
    """Consecutive rows, with the source's column types."""

    columns: Sequence[pa.Array | pa.ChunkedArray]
    row_numbers: NDArray[np.int64]  # 1-based line or row numbers, as an editor shows them.
    non_data_row_count: int = 0  # Skipped titles and totals.
    malformed_lines: Sequence[int] = ()  # Numbers of the lines skipped for a wrong field count.


@dataclass(frozen=True)
class ReaderOptions:
    """The options of a file reader. Each format uses those that apply to it."""

    matcher: HeaderMatcher
    encoding: str
    delimiter: str | None
    sheet: str | None


class TableReader(ABC):
    """Reads one file, query or data frame."""

    name: str
    headers: list[str]
    row_unit = "row"  # The noun for a row number in error messages.
    default_decimal = "."
    is_columnar = False  # Whether a column can be read without decoding the others.

    @abstractmethod
    def iter_batches(self, column_indices: Sequence[int], batch_size: int) -> Generator[RawBatch]:
        """Yield all rows, from the first. `column_indices` are distinct indices into `headers`.

        A reader that can choose how many rows it decodes at once yields `batch_size` rows at a time.
        """

    def close(self) -> None:  # noqa: B027
        """Release resources. Most readers keep none open between calls to `iter_batches`."""

    def format_error(self, error: Exception) -> str:
        """Describe `error` without quoting its message."""
        return format_read_error(self.name, error)


def make_row_numbers(start: int, row_count: int) -> NDArray[np.int64]:
    return np.arange(start, start + row_count, dtype=np.int64)
