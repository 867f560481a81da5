"""The likelihood ratios of each screen as a predictor of an offer (Robbins, 2018)."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from audit.aggregation.counts import RowLevelData
from audit.arrays import BoolArray, IntArray, combine_indices
from audit.constants import MIN_GROUP_SIZE
from audit.demographics.tables import GroupAssignment
from audit.privacy.registry import NO_SET
from audit.privacy.row_sets import RowSetRegistry
from audit.record import Message
from audit.stats.proportions import compute_koopman_interval
from audit.studies.funnel.bayes import PSEUDOCOUNT, compute_jeffreys_interval, compute_posterior
from audit.studies.funnel.false_rejections import AdvancedRows, estimate_false_rejections
from audit.studies.funnel.models import GroupEvidence, LikelihoodRatioRow, ScreenAnalysis, SignalCombination
from audit.studies.funnel.proportions import (
    TOTAL_INDEX,
    CandidatePatterns,
    ClusteredProportions,
    compute_group_index,
    count_by_candidate,
)
from audit.studies.funnel.screen_columns import MAX_SIGNAL_VALUES, ScreenColumn

MAX_SIGNAL_COMBINATIONS = 64


@dataclass(frozen=True)
class _OfferCounts:
    """The number of rows, and of rows with an offer, for one candidate of each of the `CandidatePatterns`."""

    row_counts: IntArray
    offer_counts: IntArray

    @property
    def no_offer_counts(self) -> IntArray:
        return self.row_counts - self.offer_counts


def analyze_screens(
    columns: Sequence[ScreenColumn],
    row_data: RowLevelData,
    offer_sets: RowSetRegistry,
    assignment: GroupAssignment,
    offer_index: int,
    screening_index: int | None,
) -> tuple[ScreenAnalysis, ...]:
    """Return the analysis of each of `columns` in the groups of `assignment`.

    `offer_sets` has every set of rows whose offers are published. Both indices refer to the stages.
    """
    group_index = compute_group_index(assignment)[row_data.candidate_index]
    has_offer = row_data.auxiliary_columns["stage"] >= offer_index
    advanced_rows = None
    if screening_index is not None:
        advanced_rows = AdvancedRows.from_row_data(row_data, assignment, offer_index, screening_index)

    def analyze_screen(column: ScreenColumn) -> ScreenAnalysis:
        value_counts = np.bincount(column.value_index + 1, minlength=len(column.values) + 1)[1:]
        frequent_indices = np.flatnonzero(value_counts >= MIN_GROUP_SIZE)
        if column.kind == "signal" and len(frequent_indices) > MAX_SIGNAL_VALUES:
            reason = Message("funnel.reason.too_many_values", limit=MAX_SIGNAL_VALUES)
            return ScreenAnalysis(name=column.name, kind=column.kind, reason=reason)
        index_by_value = np.full(len(column.values) + 1, NO_SET, np.int16)
        index_by_value[frequent_indices] = np.arange(len(frequent_indices))
        value_index = index_by_value[column.value_index]
        cell_index = combine_indices(group_index, value_index, len(frequent_indices))
        is_published = offer_sets.register_sets(np.where(value_index == NO_SET, NO_SET, cell_index))
        counts = count_by_candidate(
            np.where(is_published, 2 * value_index + has_offer, NO_SET),
            2 * len(frequent_indices),
            row_data.candidate_index,
            len(assignment.group_index),
        )
        values = [column.values[index] for index in frequent_indices]
        table = _ScreenContingencyTable(column, values, CandidatePatterns.from_counts(counts, assignment))
        return table.build_analysis(advanced_rows)

    # Of two screens that divide nearly the same people, the later one loses cells, so the badge is first.
    order = sorted(range(len(columns)), key=lambda index: columns[index].kind != "badge")
    analyses = {index: analyze_screen(columns[index]) for index in order}
    return tuple(analyses[index] for index in range(len(columns)))


class _ScreenContingencyTable:
    """One screen's values by offer outcome, in each group of one attribute."""

    def __init__(self, column: ScreenColumn, values: Sequence[str], patterns: CandidatePatterns) -> None:
        """`patterns` has two counts for each of `values`: its rows without an offer, and with one."""
        self._column, self._patterns, self._assignment = column, patterns, patterns.assignment
        self._offer_rates: dict[str, ClusteredProportions] = {}
        self._counts_by_value: dict[str, _OfferCounts] = {}
        for value, no_offers, offers in zip(values, patterns.counts[::2], patterns.counts[1::2], strict=True):
            counts = _OfferCounts(no_offers + offers, offers)
            self._offer_rates[value] = patterns.sum_proportions(counts.offer_counts, counts.row_counts)
            # Suppressed cells are removed from the totals too, or subtraction would reveal them.
            is_reported = (self._offer_rates[value].candidate_counts > 0)[patterns.group_index]
            self._counts_by_value[value] = _OfferCounts(
                counts.row_counts * is_reported, counts.offer_counts * is_reported
            )
        self._totals = self._sum_counts(values)
        self._given_offer = {
            value: self._sum_proportions(counts.offer_counts, self._totals.offer_counts)
            for value, counts in self._counts_by_value.items()
        }
        self._given_no_offer = {
            value: self._sum_proportions(counts.no_offer_counts, self._totals.no_offer_counts)
            for value, counts in self._counts_by_value.items()
        }

    def build_analysis(self, advanced_rows: AdvancedRows | None) -> ScreenAnalysis:
        """`advanced_rows` is None when there is no screening stage."""
        column, overall = self._column, self._compute_evidence(None, TOTAL_INDEX)
        if overall.reason:
            return ScreenAnalysis(name=column.name, kind=column.kind, reason=overall.reason)
        passing_values = column.passing_values or tuple(
            row.value for row in overall.values if row.likelihood_ratio >= 1
        )
        failing_values = [value for value in self._counts_by_value if value not in passing_values]
        rejected = self._sum_counts(failing_values)
        rejected_offer_rates = self._sum_proportions(rejected.offer_counts, rejected.row_counts)
        lost_offer_shares = self._sum_proportions(rejected.offer_counts, self._totals.offer_counts)
        advanced_offer_rates = None
        if advanced_rows:
            is_rejected = self._match_values(advanced_rows, failing_values)
            advanced_offer_rates = advanced_rows.sum_offer_rates(is_rejected, self._assignment)

        groups = []
        for group_index, group in ((TOTAL_INDEX, None), *enumerate(self._assignment.groups)):
            evidence = self._compute_evidence(group, group_index) if group else overall
            if not evidence.reason:
                false_rejections = estimate_false_rejections(
                    group_index, rejected_offer_rates, lost_offer_shares, advanced_offer_rates
                )
                evidence = evidence.model_copy(update={"loss": false_rejections})
            groups.append(evidence)
        return ScreenAnalysis(
            name=column.name, kind=column.kind, passing=passing_values, groups=tuple(groups)
        )

    def _match_values(self, advanced_rows: AdvancedRows, values: Iterable[str]) -> BoolArray:
        """Return a mask of the `advanced_rows` that have one of `values` and are not in a suppressed cell."""
        value_index = self._column.value_index[advanced_rows.row_index]
        group_index = compute_group_index(self._assignment)[advanced_rows.candidate_index]
        is_match = np.zeros(len(value_index), bool)
        for value in values:
            is_reported = self._offer_rates[value].candidate_counts[group_index] > 0
            is_match |= (value_index == self._column.values.index(value)) & is_reported
        return is_match

    def _sum_proportions(self, successes: IntArray, trials: IntArray) -> ClusteredProportions:
        """`sum_proportions` for counts whose small cells are already suppressed."""
        return self._patterns.sum_proportions(successes, trials, min_group_size=1)

    def _sum_counts(self, values: Iterable[str]) -> _OfferCounts:
        row_counts, offer_counts = np.zeros((2, len(self._patterns.group_index)), np.int32)
        for value in values:
            row_counts += self._counts_by_value[value].row_counts
            offer_counts += self._counts_by_value[value].offer_counts
        return _OfferCounts(row_counts, offer_counts)

    def _compute_evidence(self, group: str | None, group_index: int) -> GroupEvidence:
        values = [value for value, rates in self._offer_rates.items() if rates.candidate_counts[group_index]]
        if len(values) < 2:
            return GroupEvidence(group=group, reason=Message("funnel.reason.too_few_values"))
        # All values have the same denominators.
        if self._given_offer[values[0]].candidate_counts[group_index] < MIN_GROUP_SIZE:
            return GroupEvidence(group=group, reason=Message("funnel.reason.too_few_with_offer"))
        if self._given_no_offer[values[0]].candidate_counts[group_index] < MIN_GROUP_SIZE:
            return GroupEvidence(group=group, reason=Message("funnel.reason.too_few_without_offer"))

        offer_counts = [int(self._offer_rates[value].successes[group_index]) for value in values]
        row_counts = [int(self._offer_rates[value].trials[group_index]) for value in values]
        # One row for each value; the columns are offer and no offer.
        cells = np.column_stack([offer_counts, np.subtract(row_counts, offer_counts)]) + PSEUDOCOUNT
        design_effects = np.column_stack(
            [
                [proportions[value].design_effects[group_index] for value in values]
                for proportions in (self._given_offer, self._given_no_offer)
            ]
        )
        totals = cells.sum(axis=0)
        prior = float(totals[0] / totals.sum())
        (y1, y2), (n1, n2) = (cells / design_effects).T, (totals / design_effects).T
        intervals = compute_koopman_interval(y1, n1, y2, n2).tolist()
        rows = tuple(
            LikelihoodRatioRow(
                value=value,
                rows=row_count,
                offers=offer_count,
                given_offer=given_offer,
                given_no_offer=given_no_offer,
                likelihood_ratio=given_offer / given_no_offer,
                likelihood_ratio_interval=interval,
                posterior=compute_posterior(prior, (given_offer, given_no_offer)),
                posterior_interval=compute_jeffreys_interval(
                    offer_count, row_count, self._offer_rates[value].design_effects[group_index]
                ),
            )
            for value, offer_count, row_count, (given_offer, given_no_offer), interval in zip(
                values, offer_counts, row_counts, (cells / totals).tolist(), intervals, strict=True
            )
        )
        return GroupEvidence(
            group=group, rows=sum(row_counts), offers=sum(offer_counts), prior=prior, values=rows
        )


def combine_signals(screens: Sequence[ScreenAnalysis]) -> Iterator[SignalCombination]:
    """Yield each group's naive Bayes posterior for every combination of values of two or more signals."""
    signals = [screen for screen in screens if screen.kind == "signal" and screen.groups]
    combination_count = math.prod(len(signal.groups[0].values) for signal in signals)
    if len(signals) < 2 or combination_count > MAX_SIGNAL_COMBINATIONS:
        return
    for evidence_by_signal in zip(*(signal.groups for signal in signals), strict=True):
        # A signal's prior covers only its non-blank rows, so use the signal with the most rows.
        prior = max(evidence_by_signal, key=lambda evidence: evidence.rows or 0).prior or 0
        for rows in product(*(evidence.values for evidence in evidence_by_signal)):
            yield SignalCombination(
                group=evidence_by_signal[0].group,
                values={signal.name: row.value for signal, row in zip(signals, rows, strict=True)},
                posterior=compute_posterior(prior, *((row.given_offer, row.given_no_offer) for row in rows)),
            )
