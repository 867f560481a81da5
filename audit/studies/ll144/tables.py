"""Builds one table of the Local Law 144 summary: each category's counts, rate and impact ratios."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Self

import numpy as np

from audit.arrays import IntArray, take_weights
from audit.demographics.groups import MENA
from audit.privacy.population import Population
from audit.privacy.registry import NO_SET
from audit.studies.ll144.categories import Partition
from audit.studies.ll144.models import LL144Row, LL144Table, TableKind

EXCLUDABLE_PERCENT = 2


@dataclass(frozen=True)
class CandidateCounts:
    """The counts of one person of each part of a `Population`."""

    applications: IntArray
    trials: IntArray
    successes: IntArray
    weights: IntArray | None

    @classmethod
    def from_totals(
        cls, columns: Sequence[IntArray], weights: IntArray | None, population: Population
    ) -> Self:
        """`columns` has each candidate's applications, trials and successes, summed over its people."""
        if weights is not None:
            columns = [population.expand_values(column // weights) for column in columns]
        return cls(columns[0], columns[1], columns[2], population.weights)

    def take_parts(self, parts: IntArray) -> Self:
        columns = self.applications[parts], self.trials[parts], self.successes[parts]
        return type(self)(*columns, take_weights(self.weights, parts))

    def sum_candidates(self, counts: IntArray) -> int:
        return int(counts.sum() if self.weights is None else counts @ self.weights)


def build_table(
    kind: TableKind, partitions: list[Partition], counts: CandidateCounts, can_exclude: bool
) -> LL144Table:
    rows = [row for partition in partitions for row in _count_rows(partition, counts)]
    categories = [category for partition in partitions for category in partition.categories]
    is_official = [category.is_official for category in categories]
    rates = {
        index: Fraction(row.selected, row.applicants - row.omitted_applicants)
        for index, row in enumerate(rows)
        if row.selected is not None and row.applicants > row.omitted_applicants
    }
    total_count = counts.sum_candidates(counts.trials)
    small_indices = {
        index for index, row in enumerate(rows) if 0 < 100 * row.applicants < EXCLUDABLE_PERCENT * total_count
    }
    excluded_indices = small_indices if can_exclude else set()

    def compute_ratios(ineligible_indices: set[int]) -> dict[int, float]:
        """A withheld category has no rate, so it is never the reference."""
        eligible = (
            rate for index, rate in rates.items() if is_official[index] and index not in ineligible_indices
        )
        highest_rate = max(eligible, default=0)
        return {index: float(rate / highest_rate) for index, rate in rates.items() if highest_rate}

    ratios, larger_reference_ratios = compute_ratios(set()), compute_ratios(small_indices)
    has_small_reference = ratios != larger_reference_ratios
    for index, row in enumerate(rows):
        fields = {
            "rate": float(rates[index]) if index in rates else None,
            "impact_ratio": ratios.get(index),
            "excluded": index in excluded_indices,
            "impact_ratio_after_exclusion": larger_reference_ratios.get(index)
            if can_exclude and index not in small_indices
            else None,
            "impact_ratio_to_larger_reference": larger_reference_ratios.get(index)
            if has_small_reference
            else None,
        }
        rows[index] = row.model_copy(update=fields)
    unknown_counts = counts.applications * (partitions[0].category_index == NO_SET)
    return LL144Table(
        kind=kind,
        rows=tuple(row for index, row in enumerate(rows) if is_official[index]),
        supplementary=tuple(
            row for index, row in enumerate(rows) if row.applicants and not is_official[index]
        ),
        unknown_people=counts.sum_candidates(np.sign(unknown_counts)),
        unknown_applicants=counts.sum_candidates(unknown_counts),
    )


def _count_rows(partition: Partition, counts: CandidateCounts) -> Iterator[LL144Row]:
    """Yield each category's row, without its rate and ratios."""
    is_omitted = partition.is_omitted
    # Whether an omitted candidate was scored is an outcome too, so all their applications are counted.
    sizes = np.where(is_omitted, counts.applications, counts.trials)
    columns = (np.sign(sizes), sizes, sizes * is_omitted, counts.successes * ~is_omitted)
    for category, candidate_count, application_count, omitted_count, selected_count in zip(
        partition.categories,
        *(partition.sum_counts(column, counts.weights) for column in columns),
        strict=True,
    ):
        yield LL144Row(
            sex=category.sex,
            race=category.race,
            applicants=application_count,
            people=candidate_count,
            selected=None if 0 < omitted_count == application_count else selected_count,
            rate=None,
            impact_ratio=None,
            omitted_applicants=omitted_count,
            also_white=category.race == MENA,
        )
