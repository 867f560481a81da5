"""What the main report says about the low ratios of the Local Law 144 summary."""

from dataclasses import dataclass

from audit.constants import FOUR_FIFTHS
from audit.studies.ll144.models import LL144Summary


@dataclass(frozen=True)
class LL144Reconciliation:
    """Counts over the EEO-1 categories of the favorable outcomes, with all job categories together."""

    ratio_count: int
    low_count: int  # below 0.8 against the highest rate
    has_small_reference: bool
    remaining_low_count: int  # of those, the ratios that stay below 0.8 against a category of 2% or more


def explain_ratio_differences(summary: LL144Summary) -> LL144Reconciliation:
    tables = [table for section in summary.sections if section.favourable for table in section.tables]
    ratios = [
        (row.impact_ratio, row.impact_ratio_to_larger_reference or row.impact_ratio)
        for table in tables
        for row in table.rows
        if row.impact_ratio is not None
    ]
    return LL144Reconciliation(
        ratio_count=len(ratios),
        low_count=sum(ratio < FOUR_FIFTHS for ratio, _ in ratios),
        has_small_reference=any(table.has_small_reference for table in tables),
        remaining_low_count=sum(ratio < FOUR_FIFTHS for _, ratio in ratios),
    )
