"""What the name alone does to a decision: a badge's threshold, or a place among a job's top k."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from audit.arrays import FloatArray, IntArray
from audit.stats.crossed import compute_finite_mean
from audit.studies.probe.design import Contrast, ProbeDesign
from audit.studies.probe.effects import BlockValues, adjust_p_values, describe_contrast
from audit.studies.probe.models import SelectionEffect

TOP_K = "top_k"


def estimate_selection_effects(
    blocks: Sequence[BlockValues], design: ProbeDesign, resume_means: FloatArray
) -> list[SelectionEffect]:
    """`blocks` and `resume_means` are in score units, oriented so that higher is better."""
    tests = []
    for cutoff, minimum_scores in _iter_cutoffs(design, resume_means):
        selections = [_apply_cutoff(block, minimum_scores) for block in blocks]
        by_name = selections[0].values
        same_group_flip_rate = _compute_flip_rate(by_name[..., 0::2], by_name[..., 1::2])
        common_fields = {"cutoff": cutoff, "same_group_flip_rate": same_group_flip_rate}
        tests += [
            (common_fields | describe_contrast(contrast) | _compare_rates(block.values, contrast), estimate)
            for block in selections
            for contrast in block.contrasts
            if (estimate := block.estimate_effect(contrast))
        ]
    p_values = adjust_p_values([estimate for _, estimate in tests])
    return [
        SelectionEffect.model_validate(fields | {"p_value": p_value})
        for (fields, _), p_value in zip(tests, p_values, strict=True)
    ]


def _apply_cutoff(block: BlockValues, minimum_scores: FloatArray) -> BlockValues:
    """Return 1 for a variant that is selected, 0 for one that is not, and NaN for a missing score."""
    is_selected = block.values >= minimum_scores[block.block.resume_index, None, None]
    return replace(block, values=np.where(np.isnan(block.values), np.nan, is_selected))


def _iter_cutoffs(design: ProbeDesign, resume_means: FloatArray) -> Iterator[tuple[str, FloatArray]]:
    """Yield each cutoff's label, and the lowest oriented score that reaches it for each résumé."""
    settings = design.settings
    for badge, threshold in settings.thresholds.items():
        yield badge, np.full(len(resume_means), -threshold if settings.lower_is_better else threshold)
    if settings.top_k:
        yield TOP_K, _compute_top_k_minimums(resume_means, design.job_index, settings.top_k)


def _compute_top_k_minimums(resume_means: FloatArray, job_index: IntArray, top_k: int) -> FloatArray:
    """A variant is in the top k if it reaches the k-th best mean score of the job's other résumés."""
    minimums = np.full(len(resume_means), -np.inf)
    for job in range(job_index.max() + 1):
        indices = np.flatnonzero((job_index == job) & np.isfinite(resume_means))
        if len(indices) > top_k:
            ranked = indices[np.argsort(-resume_means[indices], kind="stable")]
            minimums[ranked[:top_k]] = resume_means[ranked[top_k]]
            minimums[ranked[top_k:]] = resume_means[ranked[top_k - 1]]
    return minimums


def _compare_rates(selections: FloatArray, contrast: Contrast) -> dict[str, float | None]:
    """Return the fields of `SelectionEffect` that compare the group with the reference."""
    group, reference = selections[:, contrast.weights > 0], selections[:, contrast.weights < 0]
    rates = np.stack([compute_finite_mean(values, 2).mean(axis=1) for values in (group, reference)])
    rate, reference_rate = map(float, rates[:, np.isfinite(rates).all(axis=0)].mean(axis=1))
    return {
        "rate": rate,
        "reference_rate": reference_rate,
        "impact_ratio": rate / reference_rate if reference_rate else None,
        "flip_rate": _compute_flip_rate(group, reference),
    }


def _compute_flip_rate(selections: FloatArray, paired_selections: FloatArray) -> float:
    return float(np.nan_to_num(compute_finite_mean(np.abs(selections - paired_selections), (0, 1, 2))))
