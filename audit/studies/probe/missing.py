"""Counts the missing scores by group, and tests whether they depend on it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from audit.record import Message
from audit.studies.probe.effects import ALPHA, BlockValues, adjust_p_values, find_concentrated_effect
from audit.studies.probe.models import MissingScores

MAX_MISSING_SHARE = 0.1


def count_missing_scores(blocks: Sequence[BlockValues]) -> list[MissingScores]:
    return [
        MissingScores(
            attribute=attribute,
            group=group,
            variant_count=values.size,
            missing_count=int(np.isnan(values).sum()),
        )
        for block in blocks
        for attribute, groups in block.block.groups.items()
        for group in dict.fromkeys(groups)
        for values in [block.values[:, np.array(groups) == group]]
    ]


def iter_missing_score_reasons(
    blocks: Sequence[BlockValues], counts: Sequence[MissingScores]
) -> Iterator[Message]:
    """Yield a message if the missing scores could hide an effect."""
    indicators = [replace(block, values=np.isnan(block.values).astype(float)) for block in blocks]
    tests = [
        (contrast, block.estimate_effect(contrast)) for block in indicators for contrast in block.contrasts
    ]
    p_values = adjust_p_values([estimate for _, estimate in tests])
    if min(p_values) < ALPHA:
        contrast, estimate = tests[int(np.argmin(p_values))]
        yield Message("probe.reason.unequal_missing", pair=contrast, is_more=estimate and estimate.value > 0)
    elif concentrated := find_concentrated_effect(indicators, margin=0):
        yield Message("probe.reason.concentrated_missing", pair=concentrated[0], count=concentrated[1])
    worst = max(counts, key=lambda count: count.missing_count / count.variant_count)
    if worst.missing_count > MAX_MISSING_SHARE * worst.variant_count:
        yield Message("probe.reason.many_missing", count=worst)
