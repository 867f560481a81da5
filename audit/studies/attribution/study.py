"""The registry entry of the attribution study. Without `features`, none of its code is imported."""

from collections.abc import Iterator

import numpy as np

from audit.aggregation.counts import Aggregates
from audit.config.settings import Settings
from audit.demographics.tables import Demographics
from audit.ingest.models import RowCountEntry
from audit.record import Message
from audit.studies.base import Study
lazy from audit.studies.attribution.analysis import analyze_attribution
lazy from audit.studies.attribution.sheets import build_sheets
lazy from audit.studies.attribution.view import build_view


def find_obstacles(aggregates: Aggregates, _: Demographics, settings: Settings) -> Iterator[RowCountEntry]:
    row_data = aggregates.row_data
    if settings.features and row_data is not None and not np.isfinite(row_data.score).any():
        label = Message("attribution.note.missing_scores")
        yield RowCountEntry(key="attribution_missing_scores", label=label, count=len(row_data.score))


# The study compares the groups of the main tables and publishes no count, so there is no set to register.
ATTRIBUTION = Study(
    "attribution",
    lambda aggregates, demographics, analyses, settings, _: (
        analyze_attribution(aggregates, demographics, analyses, settings) if settings.features else None
    ),
    lambda model, _: build_sheets(model),
    lambda model: build_view(model),
    find_obstacles=find_obstacles,
)
