"""Divides the significance level among the comparisons, and lists the regressions and warnings."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from audit.constants import INTERSECTION
from audit.record import Message
from audit.studies.gate.cells import CellTable
from audit.studies.gate.comparisons import Comparisons
from audit.studies.gate.figures import measure_ratio
from audit.studies.gate.models import GateFinding

# Each family's share of the chance of a false alarm. Weighted Bonferroni divides it among the tests.
FAMILY_LEVELS = {"primary": 0.02, "pooled": 0.015, "jobs": 0.01, "job_categories": 0.005}
# A fall whose paired p-value is within this factor of its level is a warning.
WARNING_FACTOR = 10


@dataclass(frozen=True)
class _Fall:
    table: CellTable
    stratum: str
    group: str | None
    reference: str
    is_regression: bool
    level_multiple: float  # the paired p-value over its level


def find_falls(
    comparisons: Sequence[Comparisons], main_rate: str, published_tables: Sequence[CellTable]
) -> tuple[list[GateFinding], list[GateFinding]]:
    """Return the regressions and the warnings, with one finding for each group, rate and scope.

    The figures come from the pooled `published_tables`, and the tests from `comparisons`.
    """
    falls = sorted(_iter_falls(comparisons, main_rate), key=lambda fall: fall.level_multiple)
    regressed_groups = {(fall.table.attribute, fall.group) for fall in falls if fall.is_regression}
    falls_by_finding = defaultdict(list)
    for fall in falls:
        table = fall.table
        if fall.is_regression or (table.attribute, fall.group) not in regressed_groups:
            falls_by_finding[table.attribute, fall.group, table.rate.name, table.scope].append(fall)
    published = {(table.attribute, table.rate.name): table for table in published_tables}
    regressions: list[GateFinding] = []
    warnings: list[GateFinding] = []
    for (attribute, _, rate_name, _), matches in falls_by_finding.items():
        finding = _build_finding(matches, published[attribute, rate_name])
        (regressions if matches[0].is_regression else warnings).append(finding)
    return regressions, warnings


def _iter_falls(comparisons: Sequence[Comparisons], main_rate: str) -> Iterator[_Fall]:
    families = defaultdict(list)
    for pairs in comparisons:
        table = pairs.table
        is_primary = (
            table.scope == "pooled" and table.rate.name == main_rate and table.attribute != INTERSECTION
        )
        families["primary" if is_primary else table.scope].append(pairs)
    for family, members in families.items():
        total_weight = sum(pairs.weights.sum() for pairs in members)
        for pairs in members:
            levels, table = FAMILY_LEVELS[family] * pairs.weights / total_weight, pairs.table
            multiples = pairs.paired_p_values / levels
            for index in np.flatnonzero(pairs.is_material & (multiples <= WARNING_FACTOR)):
                stratum_index, column = divmod(int(pairs.cell_index[index]), table.shape[1])
                yield _Fall(
                    table,
                    stratum=table.stratum_names[stratum_index],
                    group=table.groups[column - 1] if column else None,
                    reference=table.groups[pairs.reference_index[index] % table.shape[1] - 1],
                    is_regression=bool(column and pairs.p_values[index] <= levels[index]),
                    level_multiple=multiples[index],
                )


def _build_finding(falls: Sequence[_Fall], published_table: CellTable) -> GateFinding:
    """`falls` are of one group, rate and scope. The first gives the reference."""
    fall, table = falls[0], falls[0].table
    is_pooled = table.scope == "pooled"
    strata = () if is_pooled else tuple(dict.fromkeys(item.stratum for item in falls))
    ratio = measure_ratio(published_table, fall.group, fall.reference) if is_pooled and fall.group else None
    subject: dict[str, Any] = {"attribute": table.attribute, "group": fall.group, "reference": fall.reference}
    code = "unknown" if fall.group is None else "regression" if fall.is_regression else "warning"
    location = Message(f"gate.scope.{table.scope}", strata=strata, rate=table.rate.label)
    return GateFinding(
        **subject,
        rate=table.rate.name,
        scope=table.scope,
        strata=strata,
        ratio=ratio,
        text=Message(f"gate.finding.{code}", **subject, location=location, ratio=ratio),
    )
