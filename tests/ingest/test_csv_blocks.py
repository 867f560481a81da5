"""Arrow's parse of a block must equal that of the csv module."""

import csv
import io

import numpy as np
import pytest

from audit.errors import AuditError
from audit.ingest.readers import delimited
from audit.ingest.readers.csv_blocks import CsvLayout, parse_block
from tests.ingest.helpers import read_with_errors

NOTES = ["", "plain", "a, b", "two\nlines", '"quoted"\n\nend', "\n", "é\nü"]


def format_rows(rng, row_count):
    stream = io.StringIO()
    csv.writer(stream, lineterminator="\n").writerows(
        (f"c{index}", NOTES[rng.integers(len(NOTES))], index, "HOT") for index in range(row_count)
    )
    return stream.getvalue()


@pytest.mark.parametrize("seed", range(5))
def test_rows_with_quoted_line_breaks_are_parsed_with_their_line_numbers(seed):
    text = format_rows(np.random.default_rng(seed), 30)
    batch, line_count = parse_block(text.encode(), CsvLayout(",", 4, 4), [1])
    reader = csv.reader(io.StringIO(text))
    notes, end_lines = zip(*((row[1], reader.line_num) for row in reader), strict=True)
    assert batch.columns[0].to_pylist() == list(notes)
    assert [*batch.row_numbers, line_count] == [0, *end_lines]


@pytest.mark.parametrize("seed", range(40))
def test_damaged_file_has_the_same_rows_and_errors_as_with_the_csv_module(
    seed, write_file, small_batches, monkeypatch
):
    rng = np.random.default_rng(seed)
    characters = list(format_rows(rng, 60))
    for _ in range(seed % 3):
        characters[rng.integers(len(characters))] = rng.choice(['"', ",", "\n", "", '"x'])
    path = write_file("candidate_id,notes,score,badge\n" + "".join(characters))

    def read_file():
        try:
            result = read_with_errors(path)
        except AuditError as error:
            return str(error)
        return result.rows, result.get_column("record"), result.error_messages

    actual = read_file()
    monkeypatch.setattr(delimited, "parse_block", lambda *_: None)
    assert actual == read_file()
