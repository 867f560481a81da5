"""Fits every alternative scorer. Group membership is used in training, and never as a scoring input."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.special import expit

from audit.arrays import FloatArray
from audit.progress import ProgressCallback
from audit.scoring.correction import MultiaccuracyBoundCheck, MultiaccuracyCorrection, fit_l1_logistic
from audit.scoring.network import Parameters, compute_logits
from audit.scoring.scorer import Scorer
from audit.studies.alternatives.catalog import WEIGHTS_BY_METHOD, format_scorer_id
from audit.studies.alternatives.features import FeatureEncoder, fit_numeric_encoder
from audit.studies.alternatives.models import TrainingMethod
from audit.studies.alternatives.scored_dataset import ScoredDataset
from audit.studies.alternatives.training import TrainingArrays, train_networks
from audit.studies.alternatives.training_set import TrainingSet

PREDICTION_BATCH_SIZE = 1 << 14
# Enough decimals to avoid false ties, and few enough that equal features give equal scores.
SCORE_PRECISION = 9
# Keeps the calibration coefficients finite when the current score separates the outcomes perfectly.
CALIBRATION_PENALTY = 1e-4

type RowFunction = Callable[[ScoredDataset], FloatArray]


@dataclass(frozen=True)
class TrainedScorer(Scorer[ScoredDataset]):
    method: TrainingMethod
    weight: float
    predict_log_odds: RowFunction
    check_bound: Callable[[ScoredDataset], MultiaccuracyBoundCheck] | None = None  # of a correction
    dropped_features: tuple[str, ...] = ()

    @property
    def id(self) -> str:
        return format_scorer_id(self.method, self.weight)

    def __call__(self, rows: ScoredDataset) -> FloatArray:
        """Return the predicted probability of a good outcome for each of `rows`."""
        return np.asarray(expit(self.predict_log_odds(rows)).round(SCORE_PRECISION))


def fit_scorers(training_set: TrainingSet, seed: int, progress: ProgressCallback) -> Iterator[TrainedScorer]:
    """Yield a scorer for each method and weight in WEIGHTS_BY_METHOD that `training_set` supports."""
    rows, full_encoder = training_set.rows, training_set.encoder
    interview_score = rows.interview_score
    z_scores = fit_numeric_encoder("interview_score", interview_score).transform(interview_score)[:, 0]
    interview_score = np.where(np.isnan(interview_score), np.nan, z_scores)

    def train_predictors(
        method: TrainingMethod, weights: Sequence[float], encoder: FeatureEncoder
    ) -> list[RowFunction]:
        progress(f"training {method}")
        arrays = TrainingArrays(
            encoder.transform(rows), rows.outcome, training_set.row_indices_by_group, interview_score
        )
        networks = train_networks(arrays, method, weights, seed)
        return [partial(_predict_in_batches, network, encoder) for network in networks]

    def train_sweep(method: TrainingMethod) -> list[TrainedScorer]:
        weights = WEIGHTS_BY_METHOD[method]
        predictors = train_predictors(method, weights, full_encoder)
        return list(map(partial(TrainedScorer, method), weights, predictors, strict=True))

    [classic] = train_sweep("classic")
    yield classic
    for drop_count in map(int, WEIGHTS_BY_METHOD["fewer-features"]):
        dropped_features = tuple(training_set.proxy_features[:drop_count])
        reduced_encoder = FeatureEncoder(
            [column for column in full_encoder.columns if column.name not in dropped_features]
        )
        if len(dropped_features) == drop_count and reduced_encoder.input_count:
            [predictor] = train_predictors("fewer-features", [0], reduced_encoder)
            yield TrainedScorer("fewer-features", drop_count, predictor, dropped_features=dropped_features)
    method: TrainingMethod
    for method in ("fs-rd", "fs-dp", "fs-dd"):
        yield from train_sweep(method)
    if trait_names := training_set.trait_names:
        labeled_rows = rows.take_rows(~np.isnan(rows.outcome))
        base_predictors: dict[TrainingMethod, RowFunction] = {
            "multiaccuracy": classic.predict_log_odds,
            "multiaccuracy-current": _calibrate_current_score(labeled_rows),
        }
        for method, predictor in base_predictors.items():
            for bound in WEIGHTS_BY_METHOD[method]:
                yield _fit_correction(method, bound, predictor, labeled_rows, trait_names)
    if training_set.has_interviews:
        yield from train_sweep("complementary")


def _predict_in_batches(network: Parameters, encoder: FeatureEncoder, rows: ScoredDataset) -> FloatArray:
    starts = range(0, len(rows), PREDICTION_BATCH_SIZE)
    batches = (rows.take_rows(slice(start, start + PREDICTION_BATCH_SIZE)) for start in starts)
    return np.concatenate([compute_logits(network, encoder.transform(batch))[:, 0] for batch in batches])


def _fit_correction(
    method: TrainingMethod,
    bound: float,
    predict_base_log_odds: RowFunction,
    labeled_rows: ScoredDataset,
    trait_names: Sequence[str],
) -> TrainedScorer:
    def compute_inputs(rows: ScoredDataset) -> tuple[FloatArray, FloatArray]:
        return predict_base_log_odds(rows), np.column_stack(
            [rows.auxiliary_columns[name] for name in trait_names]
        )

    correction = MultiaccuracyCorrection.fit(*compute_inputs(labeled_rows), labeled_rows.outcome, bound)
    return TrainedScorer(
        method,
        bound,
        lambda rows: correction.correct_log_odds(*compute_inputs(rows)),
        lambda rows: correction.check_bound(*compute_inputs(rows), rows.outcome, rows.cluster_index),
    )


def _calibrate_current_score(labeled_rows: ScoredDataset) -> RowFunction:
    """Return a function that maps the current score to log-odds (Platt scaling)."""
    encoder = fit_numeric_encoder("score", labeled_rows.oriented_score)

    def build_design_matrix(rows: ScoredDataset) -> FloatArray:
        return np.column_stack([np.ones(len(rows)), encoder.transform(rows.oriented_score)[:, 0]])

    coefficients = fit_l1_logistic(
        np.zeros(len(labeled_rows)),
        build_design_matrix(labeled_rows),
        labeled_rows.outcome,
        CALIBRATION_PENALTY,
    )
    return lambda rows: build_design_matrix(rows) @ coefficients
