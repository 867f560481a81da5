"""Reads a few columns of a small table into memory, with the readers of the audit."""

from contextlib import closing
from dataclasses import dataclass

import pyarrow as pa

from audit.config.settings import Settings
from audit.errors import AuditError
from audit.ingest.parsers.numbers import NumberParser
from audit.ingest.parsers.strings import format_cell
from audit.ingest.schema import describe_headers
from audit.ingest.source import PartitionedSource, TableSource


@dataclass(frozen=True)
class TextTable:
    name: str
    columns: dict[str, list[str]]  # by canonical name; a blank cell is ""
    default_decimal: str

    def create_number_parser(self, column: str) -> NumberParser:
        return NumberParser(None, self.default_decimal, lambda: iter([pa.array(self.columns[column])]))


def read_text_table(
    source: TableSource,
    settings: Settings,
    required_names: tuple[str, ...],
    optional_names: tuple[str, ...],
    max_row_count: int,
) -> TextTable:
    """Read the columns with these canonical names as text. A column in `settings.columns` is required."""
    with closing(PartitionedSource(source, settings, "scores")) as table:
        configured_names = [name for name, header in settings.columns.items() if header]
        names = [name for name in (*required_names, *optional_names) if name in table.columns]
        columns: dict[str, list[str]] = {name: [] for name in names}
        for partition in table.partitions:
            for name in (*required_names, *configured_names, *names):
                if name not in partition.match.column_indices:
                    header = settings.columns.get(name, name)
                    raise AuditError(
                        f"{partition.reader.name} has no column '{header}'. {describe_headers(partition)}"
                    )
                if headers := partition.match.ambiguous_headers.get(name):
                    raise AuditError(f"{table.name}: {len(headers)} columns could be '{name}'. Keep one.")
            for batch in partition.iter_batches(
                [partition.match.column_indices[name] for name in names], 5000
            ):
                if batch.malformed_lines:
                    raise AuditError(
                        f"{partition.reader.name}, line {batch.malformed_lines[0]:,}: expected "
                        f"{len(partition.reader.headers)} fields, found another number."
                    )
                for name, column in zip(names, batch.columns, strict=True):
                    columns[name] += [format_cell(cell) or "" for cell in column.to_pylist()]
                if len(columns[names[0]]) > max_row_count:
                    raise AuditError(f"{table.name}: expected at most {max_row_count:,} rows, found more.")
        return TextTable(table.name, columns, table.partitions[0].reader.default_decimal)
