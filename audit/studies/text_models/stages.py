"""Describes one stage: its model's accuracy, the observed gender gap, and the terms behind the model."""

import numpy as np

from audit.arrays import BoolArray, FloatArray, IntArray, divide_or_default, find_run_bounds
from audit.constants import MIN_GROUP_SIZE
from audit.demographics.groups import FEMALE, MALE
from audit.errors import AuditError
from audit.record import Message
from audit.stats.bootstrap import bootstrap_weighted_mean
from audit.stats.classification import estimate_auc
from audit.stats.models import Interval
from audit.stats.ranks import compute_quantiles
from audit.studies.text_models.agreement import estimate_reliability
from audit.studies.text_models.features import Attributions, Features
from audit.studies.text_models.fitting import Fit
from audit.studies.text_models.models import StageModel, Term
from audit.studies.text_models.reading import Applications

LISTED_TERM_COUNT = 20
# A model has signal if the confidence interval of its AUC within jobs is wholly above this.
MIN_SIGNAL_AUC = 0.53
# With fewer jobs, a bootstrap interval is too narrow.
MIN_BOOTSTRAP_JOB_COUNT = 20


def describe_stage(
    stage: str, rows: Applications, is_eligible: BoolArray, labels: BoolArray, fit: Fit, seed: int
) -> StageModel:
    """`is_eligible` selects the rows that faced the decision, and `labels` those that passed."""
    is_test = is_eligible & ~np.isnan(fit.log_odds)
    scores, is_positive, job_index = fit.log_odds[is_test], labels[is_test], rows.job_index[is_test]
    if not _has_both_classes(is_positive):
        raise AuditError(f"Too few held-out rows that did and did not reach '{stage}'. Set cross_fit = true.")
    auc = estimate_auc(scores, is_positive)
    low, high = auc.compute_interval(job_index)
    # The pooled AUC also rewards predicting each job's pass rate, which ranks nobody.
    quantiles = np.concatenate(
        list(map(compute_quantiles, np.split(scores, find_run_bounds(job_index)[1:-1])))
    )
    masks = {FEMALE: rows.is_woman[is_test], MALE: rows.is_man[is_test]}
    rate_gap, rate_gap_interval = _estimate_rate_gap(rows, is_eligible, labels, seed)
    return StageModel(
        stage=stage,
        rows=len(scores),
        positives=int(is_positive.sum()),
        c=fit.c,
        auc=auc.value,
        auc_interval=(max(low, 0), min(high, 1)),
        auc_by_gender={
            group: estimate_auc(scores[mask], is_positive[mask]).value
            for group, mask in masks.items()
            if _has_both_classes(is_positive[mask])
        },
        reliability=estimate_reliability(fit, rows.job_index),
        has_signal=estimate_auc(quantiles, is_positive).compute_interval(job_index)[0] > MIN_SIGNAL_AUC,
        rate_gap=rate_gap,
        rate_gap_interval=rate_gap_interval,
        gap_statement=_describe_rate_gap(stage, rate_gap, rate_gap_interval),
    )


def add_terms(
    stage: StageModel, rows: Applications, features: Features, terms: list[str], fit: Fit
) -> StageModel:
    if not stage.has_signal:
        return stage
    attributions = features.compute_term_contributions(fit.coefficients)
    values, row_index = attributions.values, attributions.row_index
    importance, totals = compute_importance(attributions), values.sum(axis=0)
    is_woman, is_man = rows.is_woman[row_index], rows.is_man[row_index]
    gaps = (is_woman / is_woman.sum() - is_man / is_man.sum()) @ values

    def list_terms(magnitudes: FloatArray) -> tuple[Term, ...]:
        return tuple(
            Term(
                term=terms[i],
                importance=importance[i],
                direction="raises" if totals[i] > 0 else "lowers",
                gap=gaps[i],
            )
            for i in np.argsort(-magnitudes, stable=True)[:LISTED_TERM_COUNT]
            if magnitudes[i]
        )

    return stage.model_copy(update={"top_terms": list_terms(importance), "gap_terms": list_terms(abs(gaps))})


def compute_importance(attributions: Attributions) -> FloatArray:
    """Return each term's mean absolute SHAP value, without making the matrix dense."""
    values = attributions.values
    (row_count, term_count), means = values.shape, values.mean(axis=0)
    absent_counts = row_count - np.bincount(values.indices, minlength=term_count)
    present_totals = np.bincount(values.indices, abs(values.data - means[values.indices]), term_count)
    return np.asarray((present_totals + absent_counts * abs(means)) / row_count)


def _has_both_classes(labels: BoolArray) -> bool:
    return bool(np.bincount(labels, minlength=2).min() >= MIN_GROUP_SIZE)


def _estimate_rate_gap(
    rows: Applications, is_eligible: BoolArray, labels: BoolArray, seed: int
) -> tuple[float, Interval] | tuple[None, None]:
    """Return the Mantel-Haenszel difference between women's and men's pass rates, stratified by job."""

    def count_by_job(mask: BoolArray) -> IntArray:
        return np.bincount(rows.job_index[is_eligible & mask], minlength=len(rows.job_texts))

    women, men = count_by_job(rows.is_woman), count_by_job(rows.is_man)
    weights = divide_or_default(women * men, women + men, 0)
    if np.count_nonzero(weights) < MIN_BOOTSTRAP_JOB_COUNT:
        return None, None
    differences = divide_or_default(count_by_job(rows.is_woman & labels), women, 0)
    differences -= divide_or_default(count_by_job(rows.is_man & labels), men, 0)
    return bootstrap_weighted_mean(differences[weights > 0], weights[weights > 0], seed)


def _describe_rate_gap(stage: str, gap: float | None, interval: Interval | None) -> Message:
    if gap is None or interval is None:
        return Message("text_models.gap.missing", stage=stage)
    low, high = interval
    code = "women" if high < 0 else "men" if low > 0 else "not_significant"
    return Message(f"text_models.gap.{code}", stage=stage, points=100 * gap, low=100 * low, high=100 * high)
