"""The view of the tests in single jobs, job categories and months."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress, count
from math import isclose
from operator import itemgetter

from audit.aggregation.rates import RATE_SPECS, RateName, get_stratum_rate
from audit.constants import INTERSECTION
from audit.impact.finding_models import Finding
from audit.impact.models import StratumTable
from audit.report.attributes import AttributeView
from audit.results.result import Result

MAX_STRATUM_ROWS = 12


@dataclass(frozen=True)
class StratumRow:
    """One group's adverse counts in one stratum of `table`."""

    table: StratumTable
    stratum: str
    group: str
    trial_count: int
    success_count: int | None
    ratio: float | None
    # The finding that a sentence gives for this row, if it compares with another group than `ratio` does.
    other_finding: Finding | None


@dataclass(frozen=True)
class StratumTestsView:
    result: Result
    attributes: Sequence[AttributeView]  # the assessed ones

    @property
    def tested_rates(self) -> list[RateName]:
        """The rates tested in each stratum."""
        measured_rates = {name for attribute in self.attributes for name in attribute.rate_names}
        primary_rate = get_stratum_rate(self.result.scope)
        other_rates = (name for name in measured_rates - {primary_rate} if RATE_SPECS[name].is_tested_in_jobs)
        return [primary_rate, *sorted(other_rates)]

    @property
    def scopes(self) -> list[str]:
        """The stratifications that were tested."""
        return list(dict.fromkeys(table.scope for table in self.result.strata))

    @cached_property
    def _adverse_rows(self) -> list[StratumRow]:
        """The rows that a finding quotes come first, and the intersection last. Ties go to the largest."""
        findings = {
            (finding.attribute, finding.scope, finding.rate, finding.places[0], finding.group): finding
            for attribute in self.attributes
            for finding in attribute.get_findings("adverse")
            if finding.places
        }
        entries = []
        for table in self.result.strata:
            for index in compress(count(), table.adverse):
                stratum, group, ratio = table.place[index], table.group[index], table.impact_ratio[index]
                finding = findings.get((table.attribute, table.scope, table.rate, stratum, group))
                is_other = (
                    finding
                    and ratio is not None
                    and not finding.withheld
                    and not isclose(finding.ratio, ratio)
                )
                counts = table.trials[index], table.successes[index]
                row = StratumRow(table, stratum, group, *counts, ratio, finding if is_other else None)
                entries.append(((finding is None, table.attribute == INTERSECTION, -row.trial_count), row))
        return [row for _, row in sorted(entries, key=itemgetter(0))]

    @property
    def rows(self) -> list[StratumRow]:
        return self._adverse_rows[:MAX_STRATUM_ROWS]

    @property
    def omitted_row_count(self) -> int:
        return len(self._adverse_rows[MAX_STRATUM_ROWS:])

    @property
    def has_stratum_findings(self) -> bool:
        """Whether the results by attribute report a gap in a stratum, or a ratio that varies between them."""
        return any(
            any(finding.places for finding in attribute.findings)
            or any(
                reason.code in ("uneven_strata", "week_gap", "category_month_gap")
                for reason in attribute.raw.reasons
            )
            for attribute in self.attributes
        )
