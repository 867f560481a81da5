"""Fits the manager model without and with inverse-propensity weights, and measures the overlap."""

import numpy as np
from scipy.special import expit

from audit.stats.classification import estimate_auc
from audit.studies.text_models.features import Features
from audit.studies.text_models.fitting import Fit, Splits, fit_stage, sum_log_loss
from audit.studies.text_models.models import ManagerFit, Weighting
from audit.studies.text_models.reading import Applications

MIN_PROPENSITY = 0.02
MIN_EFFECTIVE_FRACTION = 0.1


def fit_managers(
    rows: Applications, features: Features, screener: Fit, splits: Splits
) -> tuple[list[Fit], Weighting]:
    """Return the unweighted fit, then the weighted one unless a few rows hold most of the weight."""
    is_shortlisted, propensity = rows.is_shortlisted, expit(screener.cross_fit_log_odds)
    weights = is_shortlisted / np.maximum(propensity, MIN_PROPENSITY)
    effective_size = weights.sum() ** 2 / (weights**2).sum()
    is_enabled = effective_size >= MIN_EFFECTIVE_FRACTION * is_shortlisted.sum()
    weightings = [is_shortlisted.astype(float), *([weights] if is_enabled else [])]
    fits = [fit_stage(features, rows.is_finalist, item, splits) for item in weightings]
    losses = [sum_log_loss(fit.cross_fit_log_odds, rows.is_finalist, weightings[-1]) for fit in fits]
    return fits, Weighting(
        clipped_fraction=np.mean(propensity[is_shortlisted] < MIN_PROPENSITY),
        effective_sample_size=effective_size,
        is_enabled=is_enabled,
        # A deterministic shortlist has weights near 1, so the weights cannot reveal a lack of overlap.
        unsupported_fraction=np.mean(propensity < np.quantile(propensity[is_shortlisted], 0.01)),
        fits=tuple(
            ManagerFit(
                is_weighted=index > 0,
                is_used=index == np.argmin(losses),
                auc=estimate_auc(
                    fit.cross_fit_log_odds[is_shortlisted], rows.is_finalist[is_shortlisted]
                ).value,
                log_loss=losses[index] / weightings[-1].sum(),
            )
            for index, fit in enumerate(fits)
        ),
    )
