"""The input of a comparison of policies, and its construction from the simulator."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from audit.arrays import BoolArray
from audit.config.elicitation import SimulationSettings
from audit.demographics.tables import GroupAssignment, LabelSource
from audit.studies.elicitation.encoding import SlotEncoder, encode_slots, fit_slot_encoders
from audit.studies.elicitation.interviewer import Applicants
from audit.studies.elicitation.simulator import (
    GENDERS,
    RESERVED_PARAPHRASES,
    TRAINING_PARAPHRASES,
    TRAIT_NAME,
    Simulator,
    SyntheticApplicants,
    take_slots,
)
from audit.studies.elicitation.training import BATCH_SIZE, TrainingData

DIMENSION_COUNT = 16
SAMPLE_SIZE = 2000  # for the encoder, for validation, and for each interleaved correction
FINAL_CALIBRATION_SIZE = 20_000
WEIGHT_DECAY = 1e-4


@dataclass(frozen=True)
class Dataset:
    questions: dict[str, str]
    trait_names: tuple[str, ...]
    encoders: list[SlotEncoder]
    training: TrainingData
    test: Applicants  # in a random order
    attributes: dict[str, GroupAssignment]  # of `test`
    has_lexicon_trait: bool = False
    # Of a simulation, with shape (test applicants, questions): whether it is for the applicant's background.
    is_relevant: BoolArray | None = None


def simulate_dataset(settings: SimulationSettings) -> Dataset:
    simulator = Simulator(settings.gender_correlation, settings.uninformative)
    # A stream of its own, because the trainers' is seeded with `seed` alone.
    rng = np.random.default_rng([settings.seed, 1])
    texts = take_slots(simulator.texts, simulator.draw_applicants(SAMPLE_SIZE, TRAINING_PARAPHRASES, rng))
    encoders = fit_slot_encoders(texts, list(simulator.questions), settings.encoder, DIMENSION_COUNT)
    features = encode_slots(encoders, simulator.texts)

    def encode_applicants(applicants: SyntheticApplicants) -> Applicants:
        return Applicants(
            take_slots(features, applicants), applicants.self_promotion[:, None], applicants.outcome
        )

    def draw_applicants(count: int, generator: np.random.Generator) -> Applicants:
        return encode_applicants(simulator.draw_applicants(count, TRAINING_PARAPHRASES, generator))

    training = TrainingData(
        draw_batch=partial(draw_applicants, BATCH_SIZE),
        draw_calibration=partial(draw_applicants, SAMPLE_SIZE),
        # The bound carries over only to the calibration's distribution. As in a pilot, that is unseen text.
        final_calibration=encode_applicants(
            simulator.draw_applicants(FINAL_CALIBRATION_SIZE, RESERVED_PARAPHRASES, rng)
        ),
        validation=draw_applicants(SAMPLE_SIZE, rng),
        weight_decay=WEIGHT_DECAY,
        should_stop_early=False,
    )
    test = simulator.draw_applicants(settings.applicants, RESERVED_PARAPHRASES, rng)
    sources = np.full(settings.applicants, LabelSource.SELF_REPORTED, np.int8)
    return Dataset(
        simulator.questions,
        (TRAIT_NAME,),
        encoders,
        training,
        encode_applicants(test),
        {"gender": GroupAssignment(GENDERS, test.gender_index.astype(np.int16), sources)},
        is_relevant=simulator.is_relevant[test.background_index, 1:],
    )
