"""The table of file formats. To add a format, write its `TableReader` and add a `FileFormat`."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from audit.errors import AuditError
from audit.ingest.files import InputFile
from audit.ingest.readers.base import ReaderOptions, TableReader
from audit.ingest.readers.delimited import CsvReader
from audit.ingest.readers.json_document import create_json_reader
from audit.ingest.readers.parquet import ParquetReader
from audit.ingest.readers.workbook import WorkbookReader


@dataclass(frozen=True)
class FileFormat:
    create_reader: Callable[[InputFile, ReaderOptions], TableReader]
    suffixes: tuple[str, ...]
    magic_bytes: tuple[bytes, ...] = ()  # Prefixes that identify the format regardless of the suffix.


# The first match applies. A file that matches none is read as delimited text.
FILE_FORMATS = (
    # Data warehouses write Parquet partitions with no suffix.
    FileFormat(ParquetReader, (".parquet", ".pq"), magic_bytes=(b"PAR1",)),
    FileFormat(WorkbookReader, (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")),
    FileFormat(create_json_reader, (".jsonl", ".ndjson", ".json")),
)
# By the pattern of its first bytes, the error for a file that no reader supports, whatever its suffix.
_UNSUPPORTED_FORMATS = {
    rb"SQLite format 3\x00": "is a SQLite database. Set 'query' and 'url_env' (--url-env for `init`).",
    rb"%PDF-": "is a PDF document. Export the table as CSV.",
    rb"ARROW1\x00": "is an Arrow or Feather file. Export the table as Parquet.",
    # Some applicant tracking systems give such a file the suffix .xls.
    rb"(?i)(\xef\xbb\xbf)?\s*<(\?xml|!doctype|html|table)\b": (
        "is HTML or XML. Open it in Excel, and save it as .xlsx or CSV."
    ),
}
_PREFIX_LENGTH = 64


def create_file_reader(file: InputFile, options: ReaderOptions) -> TableReader:
    with file.open_raw() as stream:
        prefix = stream.read(_PREFIX_LENGTH)
    for pattern, message in _UNSUPPORTED_FORMATS.items():
        if re.match(pattern, prefix):
            raise AuditError(f"{file.name} {message}")
    for file_format in FILE_FORMATS:
        if prefix.startswith(file_format.magic_bytes) or file.suffix in file_format.suffixes:
            return file_format.create_reader(file, options)
    return CsvReader(file, options)
