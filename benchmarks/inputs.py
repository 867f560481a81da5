"""Synthetic tenants of any size and shape, written once and kept between runs."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import xlsxwriter
from pyarrow import csv, parquet

from audit.demographics import census

ROWS_PER_WRITE = 760_000
RACES = {"White": 0.62, "Asian": 0.15, "Hispanic": 0.13, "Black": 0.10}
STAGES = ["applied", "screened", "interviewed", "hired"]
NOTES = ["Referred", "Left a message.\nCall again on Monday, after 10.", 'Asked for "remote"', ""]


@dataclass(frozen=True)
class TenantShape:
    """The defaults are the size of the report that bias-audit replaces: 12.9 million rows."""

    name: str
    job_count: int = 3404
    candidate_count: int = 50_000
    rows_per_job: int = 3800
    suffix: str = "parquet"
    id_length: int = 9
    top_k: int = 500
    is_shuffled: bool = False
    is_tied: bool = False
    has_names: bool = False
    has_dates: bool = False
    has_outcomes: bool = False
    has_notes: bool = False
    unused_column_count: int = 0

    def derive_shape(self, name: str, **changes: object) -> TenantShape:
        return replace(self, name=name, **changes)

    def ensure_directory(self, root: Path) -> Path:
        directory = root / re.sub(r"[^\w./]+", "-", self.name)
        if not (directory / "audit.toml").exists():
            _write_tenant(self, directory)
        return directory


def draw_names(count: int, rng: np.random.Generator) -> dict[str, pa.Array]:
    """Names and ZIPs drawn evenly from the Census lists, so that nearly everyone is distinct."""
    tables = {
        "first_name": census.load_first_names(),
        "last_name": census.load_surnames(),
        "zip": census.load_zctas(),
    }
    return {
        name: table.keys.take(rng.integers(len(table.keys), size=count)) for name, table in tables.items()
    }


def _write_tenant(shape: TenantShape, directory: Path) -> None:
    directory.mkdir(parents=True, exist_ok=True)
    rng, candidate_count = np.random.default_rng(2027), shape.candidate_count
    candidate_ids = _generate_ids(candidate_count, shape.id_length, rng)
    self_reported = {
        "gender": pa.array(["Female", "Male"]).take((rng.random(candidate_count) > 0.44).astype(int)),
        "race": pa.array(list(RACES)).take(rng.choice(len(RACES), candidate_count, p=list(RACES.values()))),
    }
    details = draw_names(candidate_count, rng) if shape.has_names else self_reported
    parquet.write_table(
        pa.table({"candidate_id": candidate_ids, **details}), directory / "candidates.parquet"
    )
    _write_tables(_iter_score_tables(shape, candidate_ids, rng), directory / f"scores.{shape.suffix}")
    (directory / "audit.toml").write_text(
        f'[tenants.bench]\nscores = "scores.{shape.suffix}"\ncandidates = "candidates.parquet"\n'
        f"top_k = {shape.top_k}\n" + f"stages = {STAGES}\n" * shape.has_outcomes
    )


def _generate_ids(count: int, length: int, rng: np.random.Generator) -> pa.Array:
    """Random hexadecimal digits, which do not compress, followed by 8 that are distinct."""
    digits = rng.integers(16, size=(count, length), dtype=np.uint8)
    numbers = rng.choice(2**32, count, replace=False)
    for position in range(8):
        digits[:, -1 - position] = numbers >> 4 * position & 15
    characters = np.frombuffer(b"0123456789abcdef", np.uint8)[digits]
    return pa.Array.from_buffers(pa.binary(length), count, [None, pa.py_buffer(characters)]).cast(pa.string())


def _draw_applications(shape: TenantShape, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's job and candidate. Every candidate applies, if there are enough rows."""
    size_factors = rng.uniform(0.5, 1.5, shape.job_count)
    sizes = np.rint(shape.rows_per_job * size_factors / size_factors.mean()).astype(int)
    job_index = np.repeat(np.arange(shape.job_count, dtype=np.int32), sizes.clip(max=shape.candidate_count))
    # The rows are dealt from successive permutations, and a job that spans two drops its repeats.
    permutation_count = -(-len(job_index) // shape.candidate_count)
    candidate_index = np.concatenate(
        [rng.permutation(shape.candidate_count).astype(np.int32) for _ in range(permutation_count)]
    )[: len(job_index)]
    is_retained = np.ones(len(job_index), bool)
    for boundary in range(shape.candidate_count, len(job_index), shape.candidate_count):
        start, stop = job_index.searchsorted(job_index[boundary] + np.arange(2, dtype=np.int32))
        is_retained[boundary:stop] = ~np.isin(candidate_index[boundary:stop], candidate_index[start:boundary])
    row_index = np.flatnonzero(is_retained)
    row_index = rng.permutation(row_index) if shape.is_shuffled else row_index
    return job_index[row_index], candidate_index[row_index]


def _iter_score_tables(
    shape: TenantShape, candidate_ids: pa.Array, rng: np.random.Generator
) -> Iterator[pa.Table]:
    job_ids = pa.array([f"REQ-{index:06d}" for index in range(shape.job_count)])
    job_index, candidate_index = _draw_applications(shape, rng)
    ability, job_effect = rng.normal(0, 0.6, shape.candidate_count), rng.normal(0, 0.5, shape.job_count)
    for start in range(0, len(job_index), ROWS_PER_WRITE):
        jobs, candidates = (index[start : start + ROWS_PER_WRITE] for index in (job_index, candidate_index))
        score = np.round(1 / (1 + np.exp(-rng.normal(ability[candidates] + job_effect[jobs], 0.8))), 6)
        yield pa.table(
            {
                "job_id": job_ids.take(jobs),
                "candidate_id": candidate_ids.take(candidates),
                "score": np.full(len(score), 0.5) if shape.is_tied else score,
                "badge": pa.array(["COLD", "WARM", "HOT"]).take((score >= 0.75) * 1 + (score >= 0.9)),
                **_draw_optional_columns(shape, jobs, score, rng),
            }
        )


def _draw_optional_columns(
    shape: TenantShape, job_index: np.ndarray, score: np.ndarray, rng: np.random.Generator
) -> dict[str, pa.Array]:
    row_count, columns = len(score), {}
    if shape.has_dates:  # Each job is open for 45 days of one year.
        seconds = job_index % 320 * 86_400 + rng.integers(45 * 86_400, size=row_count)
        columns["scored_at"] = pa.array(
            np.datetime64("2026-01-01T00:00:00") + seconds.astype("timedelta64[s]")
        )
        columns["job_category"] = pa.array([f"Family {index}" for index in range(12)]).take(job_index % 12)
    if shape.has_outcomes:
        stage_index = np.cumprod(rng.random((len(STAGES) - 1, row_count)) < score, axis=0).sum(axis=0)
        columns["stage"] = pa.array(STAGES).take(stage_index)
        columns["outcome"] = pa.array(rng.random(row_count) < score, mask=stage_index < len(STAGES) - 1)
    if shape.has_notes:
        columns["notes"] = pa.array(NOTES).take(rng.integers(len(NOTES), size=row_count))
    for index in range(shape.unused_column_count):
        values = pa.array(rng.integers(10 ** (1 + index % 5), size=row_count))
        columns[f"field_{index}"] = (
            values if index % 2 else pc.binary_join_element_wise("v", values.cast(pa.string()), "")
        )
    return columns


def _write_tables(tables: Iterator[pa.Table], path: Path) -> None:
    first_table = next(tables)
    if path.suffix == ".xlsx":
        with xlsxwriter.Workbook(path) as workbook:
            sheet = workbook.add_worksheet()
            for index, name in enumerate(first_table.column_names):
                sheet.write_column(0, index, [name, *first_table[name].to_pylist()])
        return
    writer_type = parquet.ParquetWriter if path.suffix == ".parquet" else csv.CSVWriter
    with writer_type(path, first_table.schema) as writer:
        for table in chain([first_table], tables):
            writer.write_table(table)
