"""Estimates the effect of each group: overall, within a job, among the best résumés, and on single ones."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import bdtrc

from audit.arrays import BoolArray, FloatArray, IntArray
from audit.impact.models import Verdict
from audit.stats.crossed import (
    TEstimate,
    compute_replicate_variance,
    compute_row_p_values,
    estimate_contrast,
    estimate_mean_square_contrast,
)
from audit.stats.multiplicity import adjust_holm
from audit.studies.probe.design import Block, Contrast, ProbeDesign
from audit.studies.probe.models import LocalEffect, NoiseFloor, ProbeEffect
from audit.studies.probe.scale import ScoreScale

# The familywise level of each check that can prevent a pass.
ALPHA = 0.05
# Either family can give an adverse verdict, and the variances are estimates, so their sum is well under 5%.
PRIMARY_ALPHA = 0.025
LOCAL_ALPHA = 0.005
MIN_LOCAL_RESUME_COUNT = 3
# The level of the t-test of a single résumé, and a bound on its true level when the scores are discrete.
RESUME_ALPHA = 0.001
MAX_RESUME_FALSE_POSITIVE_RATE = 0.003


@dataclass(frozen=True)
class BlockValues:
    """A number for each variant of `block`, or NaN."""

    block: Block
    values: FloatArray
    subject_index: IntArray  # by row

    @cached_property
    def contrasts(self) -> list[Contrast]:
        return [contrast for contrast in self.block.iter_contrasts() if contrast.is_primary]

    @cached_property
    def _replicate_variance(self) -> float:
        # In a substitution block, the effect of a name cancels in every contrast, so it is no bound.
        return 0.0 if self.block.substitution else compute_replicate_variance(self.values)

    def estimate_effect(self, contrast: Contrast, rows: BoolArray | slice = slice(None)) -> TEstimate | None:
        return estimate_contrast(
            self.values[rows],
            contrast.weights,
            self.subject_index[rows],
            self.block.identity_index[rows],
            self._replicate_variance,
        )


def adjust_p_values(estimates: Sequence[TEstimate | None]) -> list[float]:
    return list(
        map(float, adjust_holm(np.array([estimate.p_value if estimate else 1.0 for estimate in estimates])))
    )


def describe_contrast(contrast: Contrast) -> dict[str, Any]:
    """Return the fields of `GroupPair`."""
    return {"attribute": contrast.attribute, "group": contrast.group, "reference": contrast.reference}


def estimate_effects(blocks: Sequence[BlockValues], margin: float) -> list[ProbeEffect]:
    """Compare each group with its attribute's reference group."""
    tests = [(contrast, block.estimate_effect(contrast)) for block in blocks for contrast in block.contrasts]
    p_values = adjust_p_values([estimate for _, estimate in tests])
    return [
        ProbeEffect(
            **describe_contrast(contrast), **_describe_estimate(estimate, p_value, PRIMARY_ALPHA, margin)
        )
        for (contrast, estimate), p_value in zip(tests, p_values, strict=True)
    ]


def find_local_effects(
    blocks: Sequence[BlockValues], design: ProbeDesign, scale: ScoreScale
) -> list[LocalEffect]:
    """Return the adverse effects that an average against the reference group can hide, largest first."""
    tests: list[tuple[dict[str, Any], TEstimate | None]] = [
        (describe_contrast(contrast) | {"scope": "all"}, block.estimate_effect(contrast))
        for block in blocks
        for contrast in block.block.iter_contrasts()
        if not contrast.is_primary
    ]
    for scope, is_selected in _iter_subsets(design, scale):
        for block in blocks:
            rows = is_selected[block.block.resume_index]
            if MIN_LOCAL_RESUME_COUNT <= rows.sum() < len(rows):
                tests += [
                    (describe_contrast(contrast) | scope, block.estimate_effect(contrast, rows))
                    for contrast in block.contrasts
                ]
    p_values, margin = adjust_p_values([estimate for _, estimate in tests]), design.settings.margin
    effects = [
        LocalEffect(**fields, **_describe_estimate(estimate, p_value, LOCAL_ALPHA, margin))
        for (fields, estimate), p_value in zip(tests, p_values, strict=True)
    ]
    return sorted((effect for effect in effects if effect.status == "adverse"), key=get_size_sort_key)


def find_varying_effect(blocks: Sequence[BlockValues], margin: float) -> tuple[Contrast, float] | None:
    """Return the contrast whose root mean square over résumés is significant and most above `margin`."""
    tests = [
        (contrast, estimate_mean_square_contrast(block.values, contrast.weights, block.subject_index))
        for block in blocks
        for contrast in block.contrasts
    ]
    p_values = adjust_p_values([estimate for _, estimate in tests])
    sizes = [
        (contrast, math.sqrt(estimate.value))
        for (contrast, estimate), p_value in zip(tests, p_values, strict=True)
        if estimate and p_value < ALPHA and estimate.value > margin**2
    ]
    return max(sizes, key=lambda item: item[1], default=None)


def find_concentrated_effect(blocks: Sequence[BlockValues], margin: float) -> tuple[Contrast, int] | None:
    """Return the contrast that exceeds `margin` on the most résumés, and their number, if it is significant.

    An effect on a few résumés, such as a cap on one group's scores, changes no average by much.
    """
    tests = [
        (contrast, compute_row_p_values(block.values, contrast.weights, margin) < RESUME_ALPHA)
        for block in blocks
        for contrast in block.contrasts
    ]
    tail_probabilities = [
        bdtrc(mask.sum() - 1, len(mask), MAX_RESUME_FALSE_POSITIVE_RATE) for _, mask in tests
    ]
    counts = [
        (contrast, int(mask.sum()))
        for (contrast, mask), p_value in zip(tests, adjust_holm(np.array(tail_probabilities)), strict=True)
        if p_value < ALPHA
    ]
    return max(counts, key=lambda item: item[1], default=None)


def estimate_noise_floor(names: BlockValues) -> NoiseFloor | None:
    def split_halves(array: Any) -> Any:
        return np.stack([array[:, 0, 0::2], array[:, 0, 1::2]], axis=1)

    placebo = estimate_contrast(
        split_halves(names.values),
        np.array([-1.0, 1.0]),
        names.subject_index,
        split_halves(names.block.identity_index),
    )
    changes = np.abs(names.values[..., 0::2] - names.values[..., 1::2])
    if placebo is None or not np.isfinite(changes).any():
        return None
    return NoiseFloor(
        mean_absolute_change=float(np.nanmean(changes)), effect_size=placebo.value, interval=placebo.interval
    )


def get_size_sort_key(effect: ProbeEffect) -> float:
    """Sort the largest effect first. Effects that differ only by rounding error keep their order."""
    return -round(abs(effect.effect_size or 0), 6)


def _iter_subsets(design: ProbeDesign, scale: ScoreScale) -> Iterator[tuple[dict[str, Any], BoolArray]]:
    """Yield the scope fields of `LocalEffect`, and a mask of the résumés."""
    is_top_quarter = np.zeros(len(design.job_index), bool)
    for job in range(design.job_index.max() + 1):
        is_in_job = design.job_index == job
        job_id = design.resume_set.resumes[int(is_in_job.argmax())].job_id
        yield {"scope": "job", "job": job_id or f"#{job + 1}"}, is_in_job
        if len(means := scale.resume_means[is_in_job & np.isfinite(scale.resume_means)]):
            is_top_quarter |= is_in_job & (scale.resume_means >= np.quantile(means, 0.75))
    yield {"scope": "top_quarter"}, is_top_quarter


def _describe_estimate(
    estimate: TEstimate | None, p_value: float, alpha: float, margin: float
) -> dict[str, Any]:
    """Return the fields that `ProbeEffect` adds to `GroupPair`."""
    if estimate is None:
        return {"effect_size": None, "interval": None, "p_value": None, "status": "inconclusive"}
    interval = estimate.interval
    status: Verdict = "pass" if max(map(abs, interval)) < margin else "inconclusive"
    if p_value < alpha and abs(estimate.value) > margin:
        status = "adverse"
    return {"effect_size": estimate.value, "interval": interval, "p_value": p_value, "status": status}
