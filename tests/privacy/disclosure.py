"""Rebuilds the linear system that a result publishes, and solves it for small sets by exhaustive search."""

from itertools import combinations, zip_longest
from unittest import mock

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy import linalg

import audit
from audit import pipeline
from audit.impact import samples
from audit.ingest.parsers.string_buffers import hash_strings
from audit.studies.ll144 import summary
from audit.studies.ll144.categories import Category

FACTS = {
    "audit_date": "2026-01-15",
    "distribution_date": "2025-06-01",
    "auditor": "Example Assurance",
    "data_source": "Synthetic",
    "data_explanation": "Made for a test.",
    "population": "applicants",
}
SCOPE_COLUMNS = {"jobs": "job_id", "job_categories": "job_category", "months": "month"}


def record_calls(module, name, calls):
    function = getattr(module, name)

    def call_and_record(*arguments, **options):
        calls.append((arguments, function(*arguments, **options)))
        return calls[-1][1]

    return mock.patch.object(module, name, call_and_record)


def list_published_sets(rows, **settings):
    """Return the result, and the mask of `rows` that each published count of positive badges covers.

    The reader is assumed to know who was drawn and who was omitted, so those sets are taken from the
    pipeline. Each is checked against its published counts.
    """
    label_calls, draws, partition_calls = [], [], []
    with (
        record_calls(pipeline, "protect_labels", label_calls),
        record_calls(samples, "draw_members", draws),
        record_calls(summary, "build_partitions", partition_calls),
    ):
        result = audit.evaluate(rows, pool="scored", **settings)
    [((dataset, _), labels)] = label_calls
    candidate_keys = hash_strings(pa.array(list(map(str, rows.candidate_id))))
    candidate_index = pd.Index(dataset.inputs.candidate_keys).get_indexer(candidate_keys)
    is_positive = (rows.badge != "COLD").to_numpy()
    masks = [np.ones(len(rows), bool)] if "score" in rows else []

    def record_set(mask, successes, trials):
        assert (is_positive[mask].sum(), mask.sum()) == (successes, trials)
        masks.append(mask)

    group_names = {
        attribute: np.array([*assignment.groups, "Unknown"])[assignment.group_index[candidate_index]]
        for attribute, assignment in labels.demographics.attributes.items()
    }
    for analysis in result.analyses:
        is_sampled = np.ones(len(rows), bool)
        if analysis.sample == "balanced":
            drawn = [members for arguments, members in draws if arguments[2] == analysis.attribute]
            is_sampled = np.isin(candidate_index, np.concatenate(drawn[-len(analysis.groups) :]))
        for name, group in [
            *((group.group, group) for group in analysis.groups),
            ("Unknown", analysis.unknown),
        ]:
            if (rate := group.rates["overall"]).successes is not None:
                record_set(
                    is_sampled & (group_names[analysis.attribute] == name), rate.successes, rate.trials
                )

    strata = rows.assign(month=rows.get("scored_at", rows.badge).str[:7])
    for table in result.strata:
        for stratum, name, successes, trials in zip(
            table.place, table.group, table.successes, table.trials, strict=True
        ):
            if table.rate == "overall" and successes is not None:
                is_in_stratum = (strata[SCOPE_COLUMNS[table.scope]] == stratum).to_numpy()
                record_set(is_in_stratum & (group_names[table.attribute] == name), successes, trials)
    for finding in (finding for analysis in result.analyses for finding in analysis.findings):
        if finding.places and finding.rate == "overall" and finding.group_rate is not None:
            is_in_stratum = (strata[SCOPE_COLUMNS[finding.scope]] == finding.places[0]).to_numpy()
            for name in (finding.group, finding.against):
                masks.append(is_in_stratum & (group_names[finding.attribute] == name))

    for table in result.ll144.sections[0].tables if result.ll144 else ():
        table_rows = {(row.sex, row.race): row for row in (*table.rows, *table.supplementary)}
        for partition in partition_calls[0][1][table.kind]:
            for index, category in enumerate(partition.categories):
                row = table_rows.get((category.sex, category.race))
                if row and row.selected is not None:
                    is_member = (partition.category_index == index) & ~partition.is_omitted
                    record_set(
                        is_member[candidate_index], row.selected, row.applicants - row.omitted_applicants
                    )
    for job_category in result.ll144.job_categories if result.ll144 else ():
        is_in_category = (rows.job_category == job_category.category).to_numpy()
        for table in job_category.tables:
            partition = partition_calls[0][1][table.kind][0]
            for row in table.rows:
                if row.selected is not None and row.applicants:
                    index = partition.categories.index(Category(row.sex, row.race))
                    is_member = (partition.category_index == index) & ~partition.is_omitted
                    trials = row.applicants - row.omitted_applicants
                    record_set(is_member[candidate_index] & is_in_category, row.selected, trials)
    return result, masks


def find_determined_candidates(masks, person_ids):
    """Return up to four people on whose rows alone some combination of `masks` is not zero, or None."""
    matrix = np.array(masks, float).T
    projection = np.pad(matrix @ np.linalg.pinv(matrix, 1e-9), (0, 1))
    # Such a combination is constant on each cell of the cross-classification, so a cell of five is no part.
    cells = pd.Series([row.tobytes() for row in matrix])
    is_small = pd.Series(np.asarray(person_ids)).groupby(cells).transform("nunique") < 5
    rows_by_person = pd.Series(np.flatnonzero(is_small)).groupby(np.asarray(person_ids)[is_small]).agg(list)
    if rows_by_person.empty:
        return None
    row_indices = np.array(list(zip_longest(*rows_by_person, fillvalue=-1))).T
    subsets = np.array(list(combinations(range(len(rows_by_person)), min(4, len(rows_by_person)))))
    indices = row_indices[subsets].reshape(len(subsets), -1)
    is_possible = projection.diagonal()[indices].sum(axis=1) > 0.999
    subsets, indices = subsets[is_possible], indices[is_possible]
    eigenvalues = np.linalg.eigvalsh(projection[indices[:, :, None], indices[:, None]])[:, -1]
    determined = subsets[eigenvalues > 1 - 1e-8]
    return rows_by_person.index[determined[0]].tolist() if len(determined) else None


def search_for_leak(masks, person_ids):
    """Return whether some combination of `masks` is not zero on one to four people only.

    It scales further than `find_determined_candidates`. Such a vector has a quarter of its squared length on
    one person, so it branches only on the people for whom the span has a vector like that.
    """
    matrix, person_ids = np.array(masks).T, np.asarray(person_ids)
    cells = pd.Series([row.tobytes() for row in matrix])
    is_small = (pd.Series(person_ids).groupby(cells).transform("nunique") < 5).to_numpy()
    large_cells = matrix[~is_small & ~cells.duplicated()].astype(float)
    vectors = matrix[is_small] @ linalg.null_space(np.vstack([large_cells, np.zeros(len(masks))]), 1e-9)
    person_index = pd.factorize(person_ids[is_small])[0]

    def compute_orthonormal_basis(vectors):
        left, values, _ = np.linalg.svd(vectors, full_matrices=False)
        return left[:, values > 1e-6]

    def search_branch(basis, remaining_count):
        while basis.size:
            traces = np.bincount(person_index, (basis**2).sum(axis=1))
            if traces.max() < 1 / remaining_count - 1e-9:
                break
            is_person_row = person_index == traces.argmax()
            others = compute_orthonormal_basis(basis * ~is_person_row[:, None])
            if others.shape[1] < basis.shape[1]:
                return True
            if remaining_count > 1 and search_branch(others, remaining_count - 1):
                return True
            basis = basis @ linalg.null_space(basis[is_person_row], 1e-9)
        return False

    return search_branch(compute_orthonormal_basis(vectors), 4)
