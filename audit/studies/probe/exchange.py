"""Writes the variants for an offline model, and reads its scores back."""

import codecs
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from audit.arrays import FloatArray
from audit.config.settings import Settings
from audit.config.source import Source
from audit.errors import AuditError, ConfigError
from audit.ingest.text_table import read_text_table
from audit.studies.exports import create_private_file
from audit.studies.probe.design import ProbeDesign

EXPORT_SUFFIXES = (".csv", ".jsonl", ".parquet")


def check_export_path(path: Path) -> None:
    if path.suffix.lower() not in EXPORT_SUFFIXES:
        raise ConfigError(f"FILE: expected one of {', '.join(EXPORT_SUFFIXES)}, found {path.name}.")
    if path.exists(follow_symlinks=False):
        raise ConfigError(f"{path} already exists, and may hold scores. Choose a new file.")


def export_variants(design: ProbeDesign, path: Path) -> None:
    """Write a `variant_id` and the scorer's columns for each variant, in shuffled order."""
    [(indices, rows)] = design.iter_batches(design.variant_count)
    rows.insert(0, "variant_id", [design.variant_ids[index] for index in indices])
    path.parent.mkdir(parents=True, exist_ok=True)
    with create_private_file(path) as file:
        match path.suffix.lower():
            case ".csv":
                # A leading space stops a spreadsheet from evaluating a text as a formula.
                rows.replace(r"^(?=[=+@\t\r-])", " ", regex=True).to_csv(file, index=False)
            case ".jsonl":
                rows.to_json(file, orient="records", lines=True)
            case _:
                rows.to_parquet(file, index=False)


def import_scores(design: ProbeDesign, path: Path) -> FloatArray:
    """Return the score of each variant. `path` must have each `variant_id` once, in any order."""
    source = Source(path=str(path), encoding=_detect_encoding(path))
    settings = Settings(columns={"candidate_id": "variant_id"})
    table = read_text_table(source, settings, ("candidate_id", "score"), (), 2 * design.variant_count + 1000)
    cells = pd.DataFrame(table.columns).map(str.strip)
    is_data = (cells != "").any(axis="columns").to_numpy()  # a spreadsheet can add empty rows
    ids = cells["candidate_id"][is_data].str.lower()
    indices = pd.Index(design.variant_ids).get_indexer(ids)
    if errors := list(_iter_id_errors(indices, design.variant_count)):
        raise AuditError("\n".join(f"{table.name}: {error}" for error in errors))
    numbers = table.create_number_parser("score").parse_column(pa.array(table.columns["score"], pa.string()))
    if numbers.is_ambiguous.any():
        raise AuditError(
            f"{table.name}: a score such as 1,234 or 1.234 has two readings. Write the scores with a "
            "decimal point and no thousands separator."
        )
    scores = np.empty(design.variant_count)
    scores[indices] = np.where(np.isfinite(numbers.values), numbers.values, np.nan)[is_data]
    if np.isnan(scores).all():
        raise AuditError(f"{table.name}: expected numbers in the column 'score', found none.")
    return scores


def _iter_id_errors(indices: pd.Index, variant_count: int) -> Iterator[str]:
    """`indices` has the variant of each row, or -1."""
    known_count, distinct_count = int((indices >= 0).sum()), len(set(indices) - {-1})
    if unknown_count := len(indices) - known_count:
        yield (
            f"{unknown_count:,} of {len(indices):,} rows have a variant_id that this config does not export. "
            "The file is from another export, or the résumés, 'seed', 'names_per_group' or 'substitutions' "
            "changed since. Restore them, or export again."
        )
    elif distinct_count < variant_count:
        yield (
            f"expected {variant_count:,} variants, found {distinct_count:,}. The file is truncated or "
            "filtered. Keep every row, and leave the score blank where the model gave none."
        )
    if distinct_count < known_count:
        yield f"{known_count - distinct_count:,} rows repeat a variant_id. Expected one score for each."


def _detect_encoding(path: Path) -> str:
    """Excel writes UTF-8 and UTF-16 with a byte order mark. Latin-1 keeps the ids and scores of any other."""
    with path.open("rb") as file:
        prefix = file.read(3)
    if prefix.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    return "utf-8" if prefix == codecs.BOM_UTF8 else "latin-1"
