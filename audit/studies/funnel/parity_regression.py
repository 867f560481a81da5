"""Regresses women's share of hires on job characteristics (Parasurama and Ipeirotis, 2023, equation 5.9)."""

import warnings

import numpy as np
from scipy.special import stdtr
lazy from statsmodels.genmod.families import Binomial
lazy from statsmodels.genmod.generalized_linear_model import GLM

from audit.arrays import NumericArray
from audit.record import Message
from audit.studies.funnel.models import JobAgreementTable, ParityRegression, RegressionTerm

# Five jobs for each coefficient.
MIN_JOB_COUNT = 50
QUADRATIC_PREDICTORS = ("theta", "delta", "applicants")


def fit_parity_regression(table: JobAgreementTable, has_parity: bool) -> ParityRegression:
    """Fit a fractional logit, which accepts the shares of 0 and 1 that jobs with few hires have.

    `has_parity` selects the response: the hires simulated with the parity constraint, or without it.
    """
    response = table.women_hired_with_parity if has_parity else table.women_hired
    data = np.array(
        [table.applicants, table.women, table.theta, table.delta, table.shortlist, table.hires, response],
        float,
    )
    data = data[:, ~np.isnan(data).any(axis=0)]
    applicant_counts, woman_counts = data[:2]
    data = data[:, 2 * woman_counts < applicant_counts]
    applicant_counts, woman_counts, theta, delta, shortlist_sizes, hire_counts, hired_woman_counts = data
    job_count = len(theta)
    if job_count < MIN_JOB_COUNT:
        reason = Message("funnel.reason.too_few_jobs", minimum=MIN_JOB_COUNT)
        return ParityRegression(parity=has_parity, jobs=job_count, reason=reason)

    columns = {"constant": np.ones(job_count)}
    for name, values in zip(QUADRATIC_PREDICTORS, (theta, delta, applicant_counts), strict=True):
        columns |= {name: values, f"{name} squared": values**2}
    columns |= {
        "share of women": woman_counts / applicant_counts,
        "shortlist": shortlist_sizes,
        "hires": hire_counts,
    }
    columns = _drop_collinear_columns(columns)
    fit = _fit_fractional_logit(hired_woman_counts / hire_counts, np.column_stack(list(columns.values())))
    if fit is None:
        return ParityRegression(parity=has_parity, jobs=job_count, reason=Message("funnel.reason.fit_failed"))
    coefficients, covariance = fit

    def estimate_contrast(name: str, weights: dict[str, float]) -> RegressionTerm:
        contrast = np.array([weights.get(column_name, 0) for column_name in columns])
        estimate, standard_error = contrast @ coefficients, np.sqrt(contrast @ covariance @ contrast)
        p_value = 2 * stdtr(job_count - len(columns), -abs(estimate) / standard_error)
        return RegressionTerm(name=name, coefficient=estimate, standard_error=standard_error, p_value=p_value)

    return ParityRegression(
        parity=has_parity,
        jobs=job_count,
        terms=tuple(estimate_contrast(name, {name: 1}) for name in columns),
        slopes=tuple(
            estimate_contrast(name, {name: 1, f"{name} squared": 2 * columns[name].mean()})
            for name in QUADRATIC_PREDICTORS
            if name in columns
        ),
    )


def _drop_collinear_columns(columns: dict[str, NumericArray]) -> dict[str, NumericArray]:
    """Drop each column that is a linear combination of earlier ones, such as a constant shortlist size."""
    retained: dict[str, NumericArray] = {}
    for name, values in columns.items():
        if not values.any():
            continue
        design = np.column_stack([*retained.values(), values])
        if np.linalg.matrix_rank(design / np.abs(design).max(axis=0), rtol=1e-6) > len(retained):
            retained[name] = values
    return retained


def _fit_fractional_logit(
    response: NumericArray, design: NumericArray
) -> tuple[NumericArray, NumericArray] | None:
    """Return the coefficients and their HC1 covariance, or None if the fit is degenerate or diverges."""
    scale, (row_count, column_count) = np.abs(design).max(axis=0), design.shape
    # Resolve the lazy imports first, so that an import warning does not count as a failed fit.
    model_class, family = GLM, Binomial()
    with warnings.catch_warnings(record=True) as caught_warnings:
        warnings.simplefilter("always")
        fit = model_class(response, design / scale, family=family).fit(cov_type="HC0")
    covariance = fit.cov_params() / np.outer(scale, scale) * row_count / (row_count - column_count)
    if caught_warnings or not fit.converged or np.ptp(response) == 0 or not (np.diag(covariance) > 0).all():
        return None
    return fit.params / scale, covariance
