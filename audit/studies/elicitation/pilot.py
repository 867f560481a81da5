"""Splits a pilot into a `Dataset`, and builds the table of its test scores."""

from dataclasses import replace

import numpy as np
import pandas as pd

from audit.arrays import FloatArray, IntArray
from audit.config.elicitation import PilotSettings
from audit.config.settings import Settings
from audit.stats.hashing import derive_keys
from audit.studies.elicitation.dataset import Dataset
from audit.studies.elicitation.encoding import encode_slots, fit_slot_encoders
from audit.studies.elicitation.interviewer import DECISION_THRESHOLD, Applicants
from audit.studies.elicitation.pilot_tables import Pilot
from audit.studies.elicitation.training import BATCH_SIZE, TrainingData
from audit.studies.exports import build_group_columns

DIMENSION_COUNT = 32
# The cumulative shares of training, calibration and validation. The test split is the rest.
SPLIT_BOUNDS = (0.5, 0.7, 0.8)
# The L2 penalty on the summed loss, so that a smaller pilot is regularized more.
TOTAL_WEIGHT_DECAY = 1
# Gaussian noise on the training features, without which the scorer memorizes a small pilot.
NOISE_STANDARD_DEVIATION = 0.7
NOISE_POOL_SIZE = 4096  # rows that are drawn once, because fresh noise would take most of a step


def split_pilot(pilot: Pilot, seed: int) -> list[IntArray]:
    """Return the candidate indices of each split, stratified by outcome and independent of row order."""
    order = np.argsort(derive_keys(pilot.candidate_keys, seed, "elicitation split"))
    quantiles = pd.Series(pilot.outcome[order]).groupby(pilot.outcome[order]).rank(method="first", pct=True)
    split_index = np.searchsorted(SPLIT_BOUNDS, quantiles)
    return [order[split_index == index] for index in range(len(SPLIT_BOUNDS) + 1)]


def build_pilot_dataset(pilot: Pilot, settings: PilotSettings) -> Dataset:
    splits = split_pilot(pilot, settings.seed)
    encoders = fit_slot_encoders(
        pilot.texts[splits[0]], list(pilot.questions), settings.encoder, DIMENSION_COUNT
    )
    traits = np.column_stack(list(pilot.traits.values()))
    training, calibration, validation, test = (
        Applicants(encode_slots(encoders, pilot.texts[rows]), traits[rows], pilot.outcome[rows])
        for rows in splits
    )
    noise_shape = NOISE_POOL_SIZE, *training.features.shape[1:]
    noise = np.random.default_rng([settings.seed, 1]).standard_normal(noise_shape, np.float32)
    noise *= np.append(np.full(DIMENSION_COUNT, NOISE_STANDARD_DEVIATION), 0)  # none on the asked flag

    def draw_batch(rng: np.random.Generator) -> Applicants:
        rows, noise_rows = (rng.integers(count, size=BATCH_SIZE) for count in (len(splits[0]), len(noise)))
        return Applicants(
            training.features[rows] + noise[noise_rows], training.traits[rows], training.outcome[rows]
        )

    data = TrainingData(
        draw_batch=draw_batch,
        draw_calibration=lambda _: calibration,
        final_calibration=calibration,
        validation=validation,
        weight_decay=TOTAL_WEIGHT_DECAY / len(training.outcome),
        should_stop_early=True,
    )
    attributes = {
        attribute: replace(
            groups, group_index=groups.group_index[splits[-1]], source=groups.source[splits[-1]]
        )
        for attribute, groups in pilot.demographics.attributes.items()
    }
    return Dataset(
        pilot.questions, tuple(pilot.traits), encoders, data, test, attributes, not settings.traits
    )


def build_score_table(pilot: Pilot, test_scores: FloatArray, seed: int, settings: Settings) -> pd.DataFrame:
    """Return the test split with canonical headers and default badges, so that an audit needs no config."""
    rows = split_pilot(pilot, seed)[-1]
    columns = {
        "candidate_id": pilot.candidate_ids[rows],
        "score": test_scores,
        "badge": np.where(test_scores >= DECISION_THRESHOLD, "HOT", "COLD"),
        "outcome": pilot.outcome[rows].astype(int),
    }
    traits = {name: values[rows] for name, values in pilot.traits.items()}
    return pd.DataFrame(
        columns
        | {name: traits[name] for name in traits if name not in columns}
        | build_group_columns(pilot.demographics, settings, rows)
    )
