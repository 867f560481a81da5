"""The steps of the study for one tenant: read, encode, fit both stages, replay the jobs, and explain."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit
from threadpoolctl import threadpool_limits

from audit.arrays import FloatArray
from audit.clock import get_today
from audit.config.loader import Tenant
from audit.ingest.models import Provenance
from audit.progress import ProgressCallback, ignore_progress
from audit.record import Message
from audit.scoring.encoder import DEFAULT_MODEL, TextEncoder
from audit.studies.text_models.agreement import MIN_RELIABILITY, estimate_agreement
from audit.studies.text_models.embeddings import EmbeddingFeatures
from audit.studies.text_models.features import MIN_CANDIDATES_PER_TERM, Features, TfidfFeatures, Vocabulary
from audit.studies.text_models.fitting import Fit, fit_stage, split_jobs
from audit.studies.text_models.models import TextModels, Weighting
from audit.studies.text_models.policies import (
    replay_jobs,
    summarize_policies,
)
from audit.studies.text_models.reading import Applications, read_applications
from audit.studies.text_models.stages import add_terms, describe_stage
from audit.studies.text_models.weighting import fit_managers
from audit.version import __version__

MAX_UNSUPPORTED_FRACTION = 0.3


@dataclass(frozen=True)
class Predictions:
    """Held-out log-odds by row of `rows`, or NaN."""

    rows: Applications
    screener: FloatArray
    manager: FloatArray

    def to_frame(self, is_extrapolation: bool) -> pd.DataFrame:
        source = self.rows.source
        assert source.inputs.candidate_ids is not None
        columns = {
            "job_id": np.array(source.aggregates.jobs.job, object)[self.rows.job_index],
            "candidate_id": source.inputs.candidate_ids.take(self.rows.candidate_index).to_pandas(),
            "interview_score": expit(self.manager),
            "interview_score_source": "predicted (extrapolation)" if is_extrapolation else "predicted",
            "predicted_shortlist_probability": expit(self.screener),
        }
        return pd.DataFrame(columns).dropna()


def fit_text_models(
    tenant: Tenant, period: str, progress: ProgressCallback = ignore_progress
) -> tuple[TextModels, Predictions]:
    """`tenant` must have `text_models` settings. The result's messages are not resolved."""
    settings, options, seed = tenant.settings, tenant.settings.text_models, tenant.settings.seed
    assert options
    rows = read_applications(tenant, progress)
    progress("encoding the texts")
    vocabulary, splits = Vocabulary(rows), split_jobs(rows, seed, options.cross_fit)
    encoder_name = "TF-IDF" if options.encoder == "tfidf" else options.embedding_model or DEFAULT_MODEL
    features: Features = (
        TfidfFeatures(rows, vocabulary)
        if options.encoder == "tfidf"
        else EmbeddingFeatures(rows, vocabulary, TextEncoder(encoder_name), seed)
    )
    progress("fitting the models")
    is_any = np.ones(len(rows.job_index), bool)
    with threadpool_limits(1):  # the thread count changes the rounding of sums
        screener = fit_stage(features, rows.is_shortlisted, is_any.astype(float), splits)
        managers, weighting = fit_managers(rows, features, screener, splits)
    manager = managers[weighting.used_index]

    progress("ranking terms")
    shortlist_stage, finalist_stage = (settings.stages[i] for i in options.get_stage_indices(settings.stages))
    stages = [
        add_terms(stage, rows, features, vocabulary.terms, fit)
        for stage, fit in (
            (describe_stage(shortlist_stage, rows, is_any, rows.is_shortlisted, screener, seed), screener),
            (
                describe_stage(finalist_stage, rows, rows.is_shortlisted, rows.is_finalist, manager, seed),
                manager,
            ),
        )
    ]
    is_extrapolation = weighting.unsupported_fraction > MAX_UNSUPPORTED_FRACTION
    warnings = [Message("text_models.warning.no_overlap", weighting=weighting)] if is_extrapolation else []
    figures: dict[str, Any] = {"weighting": weighting}
    if weak_stages := [stage.stage for stage in stages if not stage.has_signal]:
        headline = Message("text_models.headline.no_signal", stages=weak_stages)
    else:
        progress("replaying jobs")
        figures = _replay_funnel(rows, screener, managers, weighting, seed)
        headline = Message(
            "text_models.headline.learned", screener=stages[0], manager=stages[1], theta=figures.get("theta")
        )
        noisy_stages = [stage for stage in stages if stage.reliability < MIN_RELIABILITY]
        warnings += [Message("text_models.warning.noisy", stage=stage) for stage in noisy_stages]
    result = TextModels(
        tenant=tenant.id,
        name=tenant.name,
        period=period,
        headline=headline,
        warnings=tuple(warnings),
        notes=rows.notes,
        encoder=encoder_name,
        term_count=len(vocabulary.terms),
        min_candidates_per_term=MIN_CANDIDATES_PER_TERM,
        screener=stages[0],
        manager=stages[1],
        is_extrapolation=is_extrapolation,
        jobs=len(np.unique(rows.job_index[~np.isnan(screener.log_odds)])),
        scope=rows.source.aggregates.dataset,
        provenance=Provenance(
            version=__version__,
            created=get_today(),
            inputs=rows.source.inputs.records,
            settings=settings.dump_redacted(),
        ),
        **figures,
    )
    return result, Predictions(rows, screener.log_odds, manager.log_odds)


def _replay_funnel(
    rows: Applications, screener: Fit, managers: list[Fit], weighting: Weighting, seed: int
) -> dict[str, Any]:
    """Return the fields of `TextModels` that need both models. Each of `managers` gets its own theta."""
    fits = []
    for manager, fit in zip(managers, weighting.fits, strict=True):
        replays = replay_jobs(rows, screener.log_odds, manager.log_odds, seed)
        agreement = estimate_agreement([job.observed for job in replays], screener, manager, rows, seed)
        fits.append(fit.model_copy(update={"theta": agreement.get("theta")}))
        if fit.is_used:
            fields = agreement | summarize_policies(replays)
    return fields | {"weighting": weighting.model_copy(update={"fits": tuple(fits)})}
