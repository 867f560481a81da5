"""The entry point of the funnel study.

A row's `stage` is the last one that it reached. A blank means none, which lowers only the rates whose
denominator is the pool: stage-to-stage rates are the same if it means "not recorded".
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from audit.aggregation.counts import Aggregates
from audit.arrays import FloatArray
from audit.config.settings import Settings
from audit.constants import INTERSECTION, MIN_GROUP_SIZE
from audit.demographics.tables import Demographics
from audit.impact.models import Analysis
from audit.impact.significance import SignificanceCriterion
from audit.privacy.registry import SetRegistry
from audit.privacy.row_sets import RowSetRegistry
from audit.studies.clusters import find_representatives
from audit.studies.funnel.models import AttributeFunnel, Funnel
from audit.studies.funnel.parity import analyze_parity
from audit.studies.funnel.screen_columns import iter_screen_columns
from audit.studies.funnel.screening import analyze_screens, combine_signals
from audit.studies.funnel.stages import compute_stage_transitions

FAMILYWISE_ALPHA = 0.05
# A few rows with a blank stage must not make the first stage the screening stage.
MAX_SCREENING_PASS_PERCENT = 90
_OFFER_PATTERN = re.compile(r"(?<![a-z])(?<!pre.)(?<!no.)(?<!not.)offer(s|ed)?(?![a-z])", re.IGNORECASE)


def analyze_funnel(
    aggregates: Aggregates,
    demographics: Demographics,
    analyses: tuple[Analysis, ...],
    settings: Settings,
    registry: SetRegistry,
) -> Callable[[], Funnel] | None:
    """Return None if no row has a stage, or if no attribute has two groups to compare."""
    row_data, dataset, stages = aggregates.row_data, aggregates.dataset, settings.stages
    assert row_data
    stage_index = row_data.auxiliary_columns["stage"]
    if np.isnan(stage_index).all():
        return None
    assignments = {
        attribute: demographics.attributes[attribute]
        for attribute in dict.fromkeys(analysis.attribute for analysis in analyses)
        if attribute != INTERSECTION
        and (demographics.attributes[attribute].candidate_counts >= MIN_GROUP_SIZE).sum() > 1
    }
    if not assignments:
        return None

    offer_index = find_offer_index(stages)
    screening_index = _find_screening_index(stage_index, offer_index)
    is_pool_complete = dataset.pool != "unknown" and not aggregates.is_pool_incomplete
    clustered_rows = replace(
        row_data, candidate_index=find_representatives(aggregates)[row_data.candidate_index]
    )
    transitions_by_attribute = [
        compute_stage_transitions(assignment, aggregates, clustered_rows, len(stages), is_pool_complete)
        for assignment in assignments.values()
    ]
    has_multiple_jobs = dataset.jobs > 1
    # With multiple jobs, each pair of groups is tested both pooled and stratified by job.
    tests_per_pair = 2 if has_multiple_jobs else 1
    test_count = tests_per_pair * sum(transitions.test_count for transitions in transitions_by_attribute)
    criterion = SignificanceCriterion(FAMILYWISE_ALPHA / max(test_count, 1), has_multiple_jobs)
    offer_sets = RowSetRegistry(clustered_rows.candidate_index, aggregates.candidate_keys)
    # The stage tables give each group's offers.
    for assignment in assignments.values():
        offer_sets.register_sets(assignment.group_index[clustered_rows.candidate_index])
    columns = list(iter_screen_columns(row_data, dataset))
    screens_by_attribute = [
        analyze_screens(columns, clustered_rows, offer_sets, assignment, offer_index, screening_index)
        for assignment in assignments.values()
    ]
    build_parity = None
    if "interview_score" in row_data.auxiliary_columns:
        build_parity = analyze_parity(
            aggregates,
            row_data,
            demographics,
            offer_index,
            screening_index,
            settings.seed,
            registry,
            offer_sets,
        )
    return lambda: Funnel(
        stages=stages,
        offer=stages[offer_index],
        gate=None if screening_index is None else stages[screening_index],
        whole_pool=is_pool_complete,
        tests=test_count,
        alpha=FAMILYWISE_ALPHA,
        attributes=tuple(
            AttributeFunnel(
                attribute=attribute,
                steps=transitions.build_steps(stages, criterion),
                screens=screens,
                combinations=tuple(combine_signals(screens)),
            )
            for attribute, transitions, screens in zip(
                assignments, transitions_by_attribute, screens_by_attribute, strict=True
            )
        ),
        parity=build_parity() if build_parity else None,
    )


def find_offer_index(stages: Sequence[str]) -> int:
    """Return the index of the first stage whose name denotes an offer, or else of the last stage."""
    return next((index for index, name in enumerate(stages) if _OFFER_PATTERN.search(name)), len(stages) - 1)


def _find_screening_index(stage_index: FloatArray, offer_index: int) -> int | None:
    """Return the first stage before the offer that at most MAX_SCREENING_PASS_PERCENT of rows reached."""
    for index in range(offer_index):
        if 100 * np.count_nonzero(stage_index >= index) <= MAX_SCREENING_PASS_PERCENT * len(stage_index):
            return index
    return None
