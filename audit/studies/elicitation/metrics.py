"""The figures of one set of scores on the test applicants."""

from typing import Literal, NamedTuple

import numpy as np
from scipy.stats import rankdata

from audit.arrays import BoolArray, FloatArray
from audit.constants import INTERSECTION, MIN_GROUP_SIZE
from audit.privacy.population import Population
from audit.privacy.registry import NO_SET, SetRegistry
from audit.scoring.correction import compute_error_interval
from audit.stats.classification import compute_auc_effective_size, estimate_auc
from audit.stats.multiaccuracy import compute_multiaccuracy_error
from audit.stats.proportions import compute_wilson_interval
from audit.studies.elicitation.dataset import Dataset
from audit.studies.elicitation.interviewer import DECISION_THRESHOLD, Applicants
from audit.studies.elicitation.models import Performance, TruePositiveRate

TERCILES = ("low", "middle", "high")


class PositiveGroup(NamedTuple):
    kind: Literal["trait", "attribute"]
    name: str
    group: str
    is_member: BoolArray  # by test applicant; only those with the skill


def list_positive_groups(dataset: Dataset) -> list[PositiveGroup]:
    """Return the groups whose rates can be published: no difference between them exposes a few people."""
    is_positive, count = dataset.test.outcome == 1, len(dataset.test.outcome)
    registry = SetRegistry(Population(np.arange(count, dtype=np.uint64), None, 0))
    registry.register_table(is_positive.astype(int))
    # Midranks keep equal values in one tercile.
    tercile_indices = (len(TERCILES) * (rankdata(dataset.test.traits, axis=0) - 0.5) / count).astype(int).T
    tables: list[tuple[Literal["trait", "attribute"], str, tuple[str, ...], np.ndarray]] = [
        ("trait", name, TERCILES, indices)
        for name, indices in zip(dataset.trait_names, tercile_indices, strict=True)
    ]
    tables += [
        ("attribute", name, assignment.groups, assignment.group_index)
        for name, assignment in dataset.attributes.items()
        if name != INTERSECTION
    ]
    groups = []
    for kind, name, labels, group_index in tables:
        set_index = np.where(is_positive, group_index, NO_SET)
        set_index[registry.register_table(set_index)] = NO_SET
        groups += [PositiveGroup(kind, name, label, set_index == index) for index, label in enumerate(labels)]
    return [group for group in groups if group.is_member.sum() >= MIN_GROUP_SIZE]


def measure_performance(scores: FloatArray, test: Applicants, groups: list[PositiveGroup]) -> Performance:
    is_positive, is_selected, cluster_index = (
        test.outcome == 1,
        scores >= DECISION_THRESHOLD,
        np.arange(len(scores)),
    )
    auc = estimate_auc(scores, is_positive)
    test_functions = np.vstack([np.ones(len(scores)), test.traits.T])
    rates = tuple(_measure_rate(group, is_selected[group.is_member]) for group in groups)
    rates_by_trait = [
        [rate.rate for rate in rates if (rate.kind, rate.name) == ("trait", name)]
        for name in {group.name for group in groups}
    ]
    return Performance(
        auc=auc.value,
        auc_interval=tuple(
            compute_wilson_interval(auc.value, compute_auc_effective_size(auc, is_positive, cluster_index))
        ),
        accuracy=float((is_selected == is_positive).mean()),
        brier_score=float(((scores - test.outcome) ** 2).mean()),
        multiaccuracy_error=compute_multiaccuracy_error(scores, test.outcome, test.traits.T),
        multiaccuracy_interval=compute_error_interval(scores, test.outcome, test_functions, cluster_index),
        true_positive_rates=rates,
        tercile_gap=max(
            (max(values) - min(values) for values in rates_by_trait if len(values) > 1), default=None
        ),
    )


def _measure_rate(group: PositiveGroup, is_selected: BoolArray) -> TruePositiveRate:
    rate, count = float(is_selected.mean()), len(is_selected)
    return TruePositiveRate(
        kind=group.kind,
        name=group.name,
        group=group.group,
        positive_count=count,
        rate=rate,
        interval=tuple(compute_wilson_interval(rate, count)),
    )
