"""The conditions of a pass: enough data, and two tables that can be compared in full."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

from audit.aggregation.models import DatasetSummary
from audit.config.settings import Settings
from audit.constants import INTERSECTION
from audit.demographics.tables import Demographics
from audit.record import Message
from audit.studies.gate.comparisons import Comparisons
from audit.studies.gate.models import GateReason
from audit.studies.gate.pairing import PairedRows

# A pass rules out this relative fall in a large group's impact ratio, or `regression_margin` if larger.
MIN_RELEVANT_DECREASE = 0.1
# A pass allows this share of the rows to be in only one table.
MAX_UNPAIRED_SHARE = 0.01
# A stated confidence limit is rounded up to a multiple of this, since it includes withheld candidates.
_PERCENT_STEP = 5


def get_min_relevant_decrease(settings: Settings) -> float:
    return max(MIN_RELEVANT_DECREASE, settings.regression_margin)


def iter_table_reasons(rows: PairedRows, dataset: DatasetSummary, settings: Settings) -> Iterator[GateReason]:
    # A window or filter may select fewer rows than the challenger scored.
    extra_row_count = 0 if settings.window or settings.filter else rows.extra_row_count
    if rows.missing_row_count + extra_row_count > MAX_UNPAIRED_SHARE * dataset.rows:
        yield _build_reason("rows_differ")
    if rows.baseline.rank is not None and rows.challenger.rank is None:
        yield _build_reason("ranks_missing")
    if dataset.pool == "unknown":
        yield _build_reason("pool_unknown")


def iter_attribute_reasons(
    main_comparisons: Sequence[Comparisons], demographics: Demographics, settings: Settings
) -> Iterator[GateReason]:
    """`main_comparisons` has each attribute's pooled comparisons on the main rate."""
    secondary = {INTERSECTION, *demographics.optional_attributes}
    deciding = [pairs for pairs in main_comparisons if pairs.table.attribute not in secondary]
    for pairs in deciding or main_comparisons:
        attribute, sums = pairs.table.attribute, pairs.table.sums
        if not pairs.is_large.any():
            yield _build_reason("too_few_groups", attribute)
        elif 2 * sums.trials[0] > sums.trials.sum():
            yield _build_reason("mostly_unknown", attribute)
        elif sums.get_successes(1).sum() in (0, sums.trials.sum()):
            yield _build_reason("no_contrast", attribute)
        elif (max_fall := pairs.max_falls[pairs.is_large].max()) > get_min_relevant_decrease(settings):
            percent = _PERCENT_STEP * math.ceil(100 * max_fall / _PERCENT_STEP)
            yield _build_reason("wide_interval", attribute, percent=percent)


def _build_reason(code: str, attribute: str | None = None, **parameters: Any) -> GateReason:
    text = Message(f"gate.reason.{code}", attribute=attribute, **parameters)
    return GateReason(code=code, attribute=attribute, text=text)
