"""Corrections of header matches that depend on a column's values, or on the other files of its source."""

import re

from audit.config.settings import Settings
from audit.ingest.header_text import split_words
from audit.ingest.headers import normalize_header
from audit.ingest.sampling import SAMPLE_ROWS, read_first_rows
from audit.ingest.source import Partition, PartitionedSource

# By canonical name, a header that may describe either the candidate or the job.
_JOB_OR_CANDIDATE_HEADERS = {"full_name": "name", "age": "age"}
# In smaller jobs, the candidates may share a value by chance.
_MIN_MEAN_JOB_SIZE = 5
# Common surnames, such as Baker and Cook, are omitted.
_JOB_TITLE_PATTERN = re.compile(
    r"\b(accountant|administrator|advis[eo]r|agent|aide|analyst|architect|assistant|associate|attendant"
    r"|attorney|auditor|barista|cashier|chef|clerk|consultant|coordinator|counsel(or)?|designer|developer"
    r"|director|driver|editor|electrician|engineer(ing)?|executive|handler|instructor|intern|lead|manager"
    r"|marketing|mechanic|nurse|officer|operations|operator|pharmacist|physician|planner|programmer"
    r"|receptionist|recruiter|rep(resentative)?|researcher|sales|scientist|server|specialist|supervisor"
    r"|support|teacher|technician|teller|therapist|trainee|warehouse|worker|writer)s?\b"
)


def correct_matches(source: PartitionedSource, settings: Settings) -> None:
    """Update the `HeaderMatch` of each partition of `source`. A column that is unmatched becomes unused."""
    matches = [partition.match for partition in source.partitions]
    partial_names = {
        name
        for match in matches
        for name in match.optional_names
        if not all(name in other.column_indices for other in matches)
    }
    first_partition = source.partitions[0]
    for name in partial_names | _find_job_attributes(first_partition):
        for match in matches:
            match.column_indices.pop(name, None)
    if source.table_name == "scores" and "job_id" not in {*source.columns, *settings.columns}:
        _add_possible_job_ids(first_partition, settings)


def _find_job_attributes(partition: Partition) -> set[str]:
    """Return the canonical names that are matched to a plain `Name` or `Age` that describes the job."""
    indices = partition.match.column_indices
    return {
        name
        for name, header in _JOB_OR_CANDIDATE_HEADERS.items()
        if name in partition.match.optional_names
        and normalize_header(partition.get_header(name)) == header
        and (_has_one_value_per_job(partition, indices[name]) or _has_job_titles(partition, indices[name]))
    }


def _add_possible_job_ids(partition: Partition, settings: Settings) -> None:
    """Record each unused `Name` or `Title` of job titles, so that its jobs are not pooled without notice."""
    generic_headers = {"name", "title"} - set(map(normalize_header, settings.ignore))
    for index, header in enumerate(partition.headers):
        if (
            normalize_header(header) in generic_headers
            and index not in partition.match.column_indices.values()
            and _has_job_titles(partition, index)
        ):
            partition.match.possible_id_headers.setdefault("job_id", []).append(header)


def _has_one_value_per_job(partition: Partition, index: int) -> bool:
    """Return whether the column at `index` varies between jobs, and not within them."""
    if "job_id" not in partition.match.column_indices:
        return False
    jobs, values = _read_values(partition, partition.match.column_indices["job_id"], index)
    pair_count = len(set(zip(jobs, values, strict=True)))
    return len(set(values)) > 1 and pair_count == len(set(jobs)) <= len(jobs) / _MIN_MEAN_JOB_SIZE


def _has_job_titles(partition: Partition, index: int) -> bool:
    values = [value for value in _read_values(partition, index)[0] if value]
    # The text after a comma may be the title of a person: "Ann Lee, Data Analyst".
    prefixes = (split_words(re.split(r"[,|(]", value)[0]) for value in values)
    title_count = sum(bool(_JOB_TITLE_PATTERN.search(prefix)) for prefix in prefixes)
    return title_count >= max(_MIN_MEAN_JOB_SIZE, len(values) / 2)


def _read_values(partition: Partition, *indices: int) -> list[list[str | None]]:
    columns = read_first_rows(partition, indices, SAMPLE_ROWS)
    return [column.dictionary.take(column.codes).to_pylist() for column in columns]
