"""The studies that `run` performs, in report order."""

from collections.abc import Iterator
from typing import Any

from audit.aggregation.counts import Aggregates
from audit.config.settings import Settings
from audit.demographics.tables import Demographics
from audit.impact.models import Analysis
from audit.ingest.models import RowCountEntry
from audit.privacy.registry import SetRegistry
from audit.record import Record
from audit.studies.attribution.study import ATTRIBUTION
from audit.studies.base import Study
from audit.studies.cutoffs.study import CUTOFFS
from audit.studies.funnel.study import FUNNEL
from audit.studies.ll144.study import LL144
from audit.studies.outcomes.study import OUTCOMES

STUDIES: tuple[Study[Any], ...] = (LL144, ATTRIBUTION, CUTOFFS, OUTCOMES, FUNNEL)


def run_studies(
    aggregates: Aggregates,
    demographics: Demographics,
    analyses: tuple[Analysis, ...],
    settings: Settings,
    registry: SetRegistry,
) -> tuple[dict[str, Any], list[RowCountEntry]]:
    """Return the result of each study that ran, by name, and the ledger notes of those that could not."""
    results, notes = {}, []
    for study in (study for study in STUDIES if study.is_requested(aggregates)):
        if obstacles := list(study.find_obstacles(aggregates, demographics, settings)):
            notes += obstacles
        else:
            results[study.name] = study.analyze(aggregates, demographics, analyses, settings, registry)
    return results, notes


def complete_studies(results: dict[str, Any]) -> dict[str, Any]:
    """Complete the `results` of `run_studies`, after `build_stratum_tables` has selected the cells."""
    return {name: result() if callable(result) else result for name, result in results.items()}


def iter_completed_studies(result: Record) -> Iterator[tuple[Study[Any], Any]]:
    """Yield each study that has a value in `result`, with that value."""
    return ((study, model) for study in STUDIES if (model := getattr(result, study.name)) is not None)
