"""Builds the stratum tables without their unsafe cells, and removes their figures from the findings."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from audit.aggregation.counts import BLANK_STRATUM, Aggregates
from audit.aggregation.rates import RATE_SPECS, Count, RateName
from audit.arrays import BoolArray, IntArray, NumericArray, combine_indices
from audit.demographics.tables import Demographics
from audit.impact.analyses import AdverseImpactResult
from audit.impact.finding_models import Finding
from audit.impact.models import Analysis, StratumTable
from audit.impact.strata import StratumRatios
from audit.privacy.findings import suppress_figures
from audit.privacy.registry import CellRequest, SetRegistry, SetSystem
from audit.privacy.strata import find_dependent_set, select_cells
from audit.privacy.stratum_rows import WHOLE_STRATUM, StratumRows

# In ascending priority. 0 means no cell.
_OTHER_ROW, _OTHER_FINDING, _ADVERSE_ROW, _ADVERSE_FINDING, _KNOWN_TOTAL = range(1, 6)


def build_stratum_tables(
    impact: AdverseImpactResult, aggregates: Aggregates, demographics: Demographics, registry: SetRegistry
) -> tuple[tuple[Analysis, ...], tuple[StratumTable, ...]]:
    """Return the analyses and the stratum tables to publish.

    It also sets each `CellRequest.is_published`, and makes `registry` check later tables against the cells.
    """
    findings = [
        finding
        for analysis in impact.analyses
        for finding in analysis.findings
        if finding.places and not finding.withheld
    ]
    # With this pool, each cell is a whole group of the main tables in some jobs, so it is as safe as those.
    if aggregates.dataset.pool == "candidates" or not (impact.strata or registry.cell_requests):
        for request in registry.cell_requests.values():
            request.is_published = request.is_requested
        return impact.analyses, tuple(
            _build_table(table, _find_listed_rows(table)) for table in impact.strata
        )
    cells = _PublishedCells(aggregates, demographics, registry, impact.strata, findings)
    for name, request in registry.cell_requests.items():
        request.is_published = cells.get_request_mask(name, request)
    is_published = cells.get_combined_mask()

    def check_later_sets(system: SetSystem, first_set_index: int) -> int | None:
        rows = StratumRows(aggregates, demographics, registry, system)
        return find_dependent_set(rows, is_published, first_set_index)

    registry.find_dependent_set = check_later_sets
    withheld_findings = [finding for finding in findings if not cells.get_finding_mask(finding).all()]
    return (
        tuple(_suppress_findings(analysis, withheld_findings, aggregates) for analysis in impact.analyses),
        tuple(_build_table(table, cells.get_row_mask(table)) for table in impact.strata),
    )


class _PublishedCells:
    """The cells that can be published. Each rate counts a different outcome, so it is checked separately."""

    def __init__(
        self,
        aggregates: Aggregates,
        demographics: Demographics,
        registry: SetRegistry,
        tables: Sequence[StratumRatios],
        findings: Sequence[Finding],
    ) -> None:
        self._aggregates, self._demographics = aggregates, demographics
        self._rows = StratumRows(aggregates, demographics, registry, registry.system)
        self._names: dict[str, Sequence[str]] = {
            item.scope: item.names for item in aggregates.stratifications
        }
        self._offsets = dict(zip(self._names, self._rows.offsets.tolist(), strict=False))
        self._rates = {
            *(table.cells.rate for table in tables),
            *(finding.rate for finding in findings),
            *(request.rate for request in registry.cell_requests.values()),
        }
        priorities = {rate: self._build_known_totals(rate) for rate in self._rates}
        for name, request in registry.cell_requests.items():
            for rate in self._get_request_rates(request):
                priorities[rate][self._locate_request(name, request)] = _OTHER_ROW * request.is_requested
        for table in tables:
            values = np.where(table.is_adverse, _ADVERSE_ROW, _OTHER_ROW) * _find_listed_rows(table)
            priorities[table.cells.rate].put(self._locate_rows(table), values)
        for finding in findings:
            priority = _ADVERSE_FINDING if finding.kind == "adverse" else _OTHER_FINDING
            np.maximum.at(priorities[finding.rate], self._locate_finding(finding), priority)
        self._masks = {rate: select_cells(self._rows, values) for rate, values in priorities.items()}

    def get_row_mask(self, table: StratumRatios) -> BoolArray:
        return self._masks[table.cells.rate].take(self._locate_rows(table))

    def get_request_mask(self, name: str, request: CellRequest) -> BoolArray:
        cells = self._locate_request(name, request)
        masks = [self._masks[rate][cells] for rate in self._get_request_rates(request)]
        return np.asarray(np.all([request.is_requested, *masks], axis=0))

    def get_finding_mask(self, finding: Finding) -> BoolArray:
        return np.asarray(self._masks[finding.rate][self._locate_finding(finding)])

    def get_combined_mask(self) -> BoolArray:
        """Return, by stratum id and slot, whether the cell is published for any rate."""
        return np.asarray(np.any(list(self._masks.values()), axis=0))

    def _get_request_rates(self, request: CellRequest) -> set[RateName]:
        return self._rates if request.can_equal_other_rates else {request.rate}

    def _locate_request(self, name: str, request: CellRequest) -> tuple[slice, IntArray]:
        start = self._offsets[request.scope]
        return slice(start, start + len(request.is_requested)), self._rows.slots[name]

    def _locate_rows(self, table: StratumRatios) -> IntArray:
        """Return the cell id of each row of `table`."""
        cells, slot_count = table.cells, self._rows.slot_count
        slots = (
            self._rows.slots[cells.sample.attribute] + self._offsets[cells.stratification.scope] * slot_count
        )
        return combine_indices(cells.stratum_index, slots.take(cells.group_index), slot_count)

    def _locate_finding(self, finding: Finding) -> tuple[int, IntArray]:
        """Return the stratum id and the two slots whose figures `finding` gives."""
        groups = self._demographics.attributes[finding.attribute].groups
        slots = self._rows.slots[finding.attribute][
            [groups.index(finding.group), groups.index(finding.against)]
        ]
        return self._offsets[finding.scope] + self._names[finding.scope].index(finding.places[0]), slots

    def _build_known_totals(self, rate: RateName) -> IntArray:
        """Return the initial priorities. A reader knows the length of each job's shortlist."""
        dataset = self._aggregates.dataset
        priorities = np.zeros((self._rows.offsets[-1] + 1, self._rows.slot_count), np.int8)
        if (
            Count.SHORTLISTED in RATE_SPECS[rate].count_indices
            and dataset.ordered_by
            and max(self._aggregates.jobs.rows, default=0) > dataset.top_k
        ):
            priorities[:-1, WHOLE_STRATUM] = _KNOWN_TOTAL
        return priorities


def _find_listed_rows(table: StratumRatios) -> BoolArray:
    """Return the mask of the rows that are not in the stratum of blank categories or dates."""
    stratification, stratum_index = table.cells.stratification, table.cells.stratum_index
    if stratification.scope == "jobs" or BLANK_STRATUM not in stratification.names:
        return np.ones(len(stratum_index), bool)
    return np.not_equal(stratum_index, stratification.names.index(BLANK_STRATUM))


def _build_table(table: StratumRatios, is_published: BoolArray) -> StratumTable:
    """Drop the other rows, except that an adverse one stays without its figures."""
    cells, ratios = table.cells, table.impact_ratios
    is_withheld = _find_listed_rows(table) & ~is_published
    rows = np.flatnonzero(_find_listed_rows(table) & (is_published | table.is_adverse))
    # A ratio would give the rate of a withheld reference.
    has_reference = np.ones(len(cells.stratification.names), bool)
    has_reference[cells.stratum_index[is_withheld & (ratios == 1)]] = False
    has_ratio = is_published & has_reference[cells.stratum_index] & ~np.isnan(ratios)
    group_names = [group.name for group in cells.sample.all_groups]
    # Validation would copy each list.
    return StratumTable.model_construct(
        attribute=cells.sample.attribute,
        scope=cells.stratification.scope,
        rate=cells.rate,
        place=np.array(cells.stratification.names, object)[cells.stratum_index[rows]].tolist(),
        group=np.array(group_names, object)[cells.group_index[rows]].tolist(),
        trials=cells.trials[rows].tolist(),
        successes=_list_values(cells.successes[rows], is_published[rows]),
        impact_ratio=_list_values(ratios[rows], has_ratio[rows]),
        adverse=table.is_adverse[rows].tolist(),
        withheld=int(is_withheld.sum()),
    )


def _list_values(values: NumericArray, is_valid: BoolArray) -> list[Any]:
    """Return `values` as a list, with None where not `is_valid`."""
    items: list[Any] = values.tolist()
    for index in np.flatnonzero(~is_valid).tolist():
        items[index] = None
    return items


def _suppress_findings(analysis: Analysis, findings: Sequence[Finding], aggregates: Aggregates) -> Analysis:
    # A reason that restates a finding shares its `text` object.
    replacements = {id(finding.text): suppress_figures(finding, aggregates.dataset) for finding in findings}
    reasons = (
        reason.model_copy(update={"text": replacements.get(id(reason.text), reason).text})
        for reason in analysis.reasons
    )
    return analysis.model_copy(
        update={
            "findings": tuple(replacements.get(id(finding.text), finding) for finding in analysis.findings),
            "reasons": tuple(reasons),
        }
    )
