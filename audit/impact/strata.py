"""Tests for a disparity in a single job, job category or month."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
from scipy import special

from audit.arrays import BoolArray, FloatArray, IntArray, NumericArray, divide_or_default, find_run_bounds
from audit.constants import FOUR_FIFTHS
from audit.impact.finding_models import Finding, FindingKind
from audit.impact.samples import REFERENCE_PERCENT
from audit.impact.significance import (
    BLOCKING_ALPHA,
    CONFIRMATION_ALPHA,
    STRATUM_ALPHA,
    adjust_p_value,
    is_significant_within_strata,
)
from audit.impact.stratum_cells import StratumCells
from audit.prefetch import map_over_arrays
from audit.stats.hypergeometric import compute_fisher_lower_tail, compute_fisher_p_value
from audit.stats.multiplicity import adjust_benjamini_hochberg
from audit.stats.proportions import (
    compute_koopman_interval,
    compute_koopman_z,
    compute_pooled_z,
)
from audit.stats.stratified import estimate_mantel_haenszel_ratio

# A ratio that is significantly below four-fifths at this level, within its own table, prevents a pass.
WARNING_FDR = 0.05


@dataclass(frozen=True)
class StratumTests:
    """One-sided tests on pairs of `cells` in the same stratum."""

    cells: StratumCells
    best_reference_index: IntArray  # for each cell: the eligible cell with the highest rate in its stratum
    test_count: int
    # The other arrays have one entry per pair that could be significant.
    cell_index: IntArray
    reference_index: IntArray
    p_values: FloatArray  # for the alternative that the ratio is below four-fifths
    is_outlier: BoolArray  # below four-fifths, and significantly below the same pair's tenant-wide ratio


@dataclass(frozen=True)
class StratumRatios:
    """The figures from which disclosure control builds a `StratumTable`, in the order of `cells`."""

    cells: StratumCells
    impact_ratios: FloatArray  # NaN if undefined
    is_adverse: BoolArray


@dataclass(frozen=True)
class StratumResults:
    test_count: int
    findings: list[Finding]
    tables: list[StratumRatios]


def analyze_strata(cell_tables: list[StratumCells]) -> StratumResults:
    """Test all of a tenant's `cell_tables` as one family. The findings have no `text`."""
    table_counts = Counter(cells.sample.attribute for cells in cell_tables)
    family = map_over_arrays(
        lambda cells: _run_tests(cells, BLOCKING_ALPHA / table_counts[cells.sample.attribute]),
        cell_tables,
        sum(len(cells.trials) for cells in cell_tables),
    )
    findings, tables = [], []
    for tests, q_values in zip(family, _compute_q_values(family), strict=True):
        adverse_pairs = _select_pairs(tests, q_values <= STRATUM_ALPHA, tests.cell_index)
        if len(adverse_pairs):
            findings += _build_findings(tests, adverse_pairs, q_values, "adverse")
        else:
            # An attribute with many groups enlarges the family, which must not cause another one to pass.
            findings += _build_findings(tests, _select_suspect_pairs(tests), q_values, "unconfirmed")
        if len(adverse_pairs) or tests.cells.rate == tests.cells.sample.main_rate:
            tables.append(_build_table(tests, adverse_pairs))
    return StratumResults(sum(tests.test_count for tests in family), findings, tables)


def find_suspect_strata(cells: StratumCells, alpha: float) -> list[Finding]:
    """Return the unconfirmed findings of a table that is not published, at the familywise level `alpha`."""
    tests = _run_tests(cells, alpha)
    return _build_findings(tests, _select_suspect_pairs(tests, alpha), tests.p_values, "unconfirmed")


def _select_suspect_pairs(tests: StratumTests, false_discovery_rate: float = WARNING_FDR) -> IntArray:
    is_suspect = (_compute_q_values([tests])[0] <= false_discovery_rate) | tests.is_outlier
    return _select_pairs(tests, is_suspect, tests.cell_index[is_suspect])


def _compute_q_values(family: list[StratumTests]) -> list[FloatArray]:
    """Return the Benjamini-Hochberg adjusted p-values of each member's pairs."""
    p_values = np.concatenate([np.empty(0), *(tests.p_values for tests in family)])
    q_values = adjust_benjamini_hochberg(p_values, sum(tests.test_count for tests in family))
    return np.split(q_values, np.cumsum([len(tests.p_values) for tests in family], dtype=int))[:-1]


def _run_tests(cells: StratumCells, outlier_alpha: float) -> StratumTests:
    """`outlier_alpha` is the familywise level of `is_outlier` in this table."""
    bounds = find_run_bounds(cells.stratum_index)
    stratum_starts, stratum_sizes = bounds[:-1], np.diff(bounds)

    def sum_by_stratum(values: NumericArray) -> NumericArray:
        """Return, for each cell, the sum of `values` over its stratum."""
        return np.repeat(np.add.reduceat(values, stratum_starts, dtype=np.int64), stratum_sizes)

    is_eligible = 100 * cells.pool_sizes >= REFERENCE_PERCENT * sum_by_stratum(cells.pool_sizes)
    is_eligible |= sum_by_stratum(is_eligible) < 2
    test_count = int((sum_by_stratum(is_eligible) - is_eligible).sum())
    rates = cells.successes / cells.trials
    eligible_rates = np.where(is_eligible, rates, -1)
    best_rates = np.repeat(np.maximum.reduceat(eligible_rates, stratum_starts), stratum_sizes)
    best_indices = np.flatnonzero(eligible_rates == best_rates)
    best_reference_index = np.repeat(best_indices[best_indices.searchsorted(stratum_starts)], stratum_sizes)

    # Only a cell below four-fifths of the best reference can be below four-fifths of any reference.
    # The rates are raised by more than their rounding error, so that exactly four-fifths is not below it.
    rates *= (1 + 1e-14) / FOUR_FIFTHS
    low_cell_index = np.flatnonzero(rates < best_rates)
    # Each p-value is at least that of a test for equal rates, which is much faster and discards most pairs.
    # Its statistic grows with the reference's rate and size, so their maxima discard cells before pairing.
    critical_z, (successes, trials) = special.ndtri(WARNING_FDR), cells.effective_counts
    max_trials = np.repeat(np.maximum.reduceat(trials, stratum_starts), stratum_sizes)[low_cell_index]
    min_z = compute_pooled_z(
        successes[low_cell_index], trials[low_cell_index], best_rates[low_cell_index] * max_trials, max_trials
    )
    low_cell_index = low_cell_index[min_z <= critical_z + 1e-9]
    # Pair each such cell with every cell of its stratum.
    pair_counts = np.repeat(stratum_sizes, stratum_sizes)[low_cell_index]
    cell_index = np.repeat(low_cell_index, pair_counts)
    offsets = np.repeat(stratum_starts, stratum_sizes)[low_cell_index] - (
        np.cumsum(pair_counts) - pair_counts
    )
    reference_index = np.arange(len(cell_index)) + np.repeat(offsets, pair_counts)
    low_pairs = np.flatnonzero(rates[cell_index] < eligible_rates[reference_index])
    cell_index, reference_index = cell_index[low_pairs], reference_index[low_pairs]

    z = compute_pooled_z(*cells.compute_effective_counts(cell_index, reference_index))
    retained = np.flatnonzero(z <= critical_z)
    cell_index, reference_index = cell_index[retained], reference_index[retained]

    # Each p-value is the larger of a score test's and Fisher's, so again the faster one comes first.
    counts = cells.compute_effective_counts(cell_index, reference_index)
    null_ratios = (
        FOUR_FIFTHS,
        _get_tenant_wide_ratios(cells, cell_index, reference_index).clip(FOUR_FIFTHS, 1),
    )
    score_p_values, outlier_p_values = (
        special.ndtr(compute_koopman_z(*counts, ratio)) for ratio in null_ratios
    )
    outlier_level = outlier_alpha / max(test_count, 1)
    retained = np.flatnonzero((score_p_values <= WARNING_FDR) | (outlier_p_values <= outlier_level))
    fisher_p_values = compute_fisher_lower_tail(*(values[retained] for values in counts))
    return StratumTests(
        cells,
        best_reference_index,
        test_count,
        cell_index[retained],
        reference_index[retained],
        np.maximum(score_p_values[retained], fisher_p_values),
        np.maximum(outlier_p_values[retained], fisher_p_values) <= outlier_level,
    )


def _get_tenant_wide_ratios(
    cells: StratumCells, cell_index: IntArray, reference_index: IntArray
) -> NumericArray:
    groups = cells.sample.all_groups
    rates = np.array(
        [group.get_successes(cells.rate) / max(group.get_trials(cells.rate), 1) for group in groups]
    )
    return divide_or_default(
        rates[cells.group_index[cell_index]], rates[cells.group_index[reference_index]], 1
    )


def _select_pairs(tests: StratumTests, is_significant: BoolArray, family_cells: IntArray) -> IntArray:
    """Return the index of each cell's most significant confirmed pair, by ascending p-value.

    The job mix can lower every month's ratio, so the distinct `family_cells` share CONFIRMATION_ALPHA.
    """
    pair_indices = np.flatnonzero(is_significant)
    if tests.cells.source.job_cells is not None:
        confirmation_alpha = CONFIRMATION_ALPHA / max(len(np.unique(family_cells)), 1)
        pair_indices = pair_indices[_confirm_within_jobs(tests, pair_indices, confirmation_alpha)]
    pair_indices = pair_indices[np.argsort(tests.p_values[pair_indices], kind="stable")]
    _, first_occurrences = np.unique(tests.cell_index[pair_indices], return_index=True)
    selected: IntArray = pair_indices[np.sort(first_occurrences)]
    return selected


def _confirm_within_jobs(tests: StratumTests, pair_indices: IntArray, alpha: float) -> BoolArray:
    """Test each pair again stratified by job, because the job mix can confound a category or a month."""
    cells, is_confirmed = tests.cells, np.zeros(len(pair_indices), bool)
    cell_index, reference_index = tests.cell_index[pair_indices], tests.reference_index[pair_indices]
    group_pairs = np.column_stack([cells.group_index[cell_index], cells.group_index[reference_index]])
    for group_pair in np.unique(group_pairs, axis=0):
        tables = cells.build_paired_tables(*group_pair)
        for index in np.flatnonzero((group_pairs == group_pair).all(axis=1)):
            stratum_index = cells.stratum_index[cell_index[index]]
            y1, n1, y2, n2 = tables.counts[:, tables.stratum_index == stratum_index]
            estimate = estimate_mantel_haenszel_ratio(
                y1, n1, y2, n2, float(tables.design_effects[stratum_index])
            )
            is_confirmed[index] = is_significant_within_strata(estimate, alpha)
    return is_confirmed


def _build_findings(
    tests: StratumTests, pair_indices: IntArray, q_values: FloatArray, kind: FindingKind
) -> list[Finding]:
    """Return one finding per group, with the statistics of its first pair in `pair_indices`."""
    cells, findings = tests.cells, []
    group_index_by_pair = cells.group_index[tests.cell_index[pair_indices]]
    for group_index in np.unique(group_index_by_pair):
        group_pairs = pair_indices[group_index_by_pair == group_index]
        cell_index, reference_index = (
            tests.cell_index[group_pairs[:1]],
            tests.reference_index[group_pairs[:1]],
        )
        counts = cells.compute_effective_counts(cell_index, reference_index)
        low, high = compute_koopman_interval(*counts)[0]
        stratum_indices = cells.stratum_index[tests.cell_index[group_pairs]]
        findings.append(
            Finding(
                kind=kind,
                scope=cells.stratification.scope,
                attribute=cells.sample.attribute,
                group=cells.sample.all_groups[group_index].name,
                against=cells.sample.all_groups[cells.group_index[reference_index].item()].name,
                rate=cells.rate,
                ratio=cells.compute_ratios(cell_index, reference_index).item(),
                interval=(low, high),
                group_rate=(cells.successes[cell_index] / cells.trials[cell_index]).item(),
                against_rate=(cells.successes[reference_index] / cells.trials[reference_index]).item(),
                p_value=compute_fisher_p_value(*counts).item(),
                adjusted_p_value=adjust_p_value(q_values[group_pairs[0]], STRATUM_ALPHA),
                places=tuple(cells.stratification.names[index] for index in stratum_indices),
            )
        )
    return findings


def _build_table(tests: StratumTests, adverse_pairs: IntArray) -> StratumRatios:
    cells = tests.cells
    is_adverse = np.zeros(len(cells.stratum_index), bool)
    is_adverse[tests.cell_index[adverse_pairs]] = True
    ratios = cells.compute_ratios(np.arange(len(is_adverse)), tests.best_reference_index)
    ratios[np.bincount(cells.stratum_index)[cells.stratum_index] < 2] = np.nan
    return StratumRatios(cells, ratios, is_adverse)
