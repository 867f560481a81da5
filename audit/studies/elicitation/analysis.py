"""Trains the four policies, compares them on the test applicants, and builds the result."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import expit
from threadpoolctl import threadpool_limits

from audit.arrays import BoolArray, FloatArray
from audit.clock import get_today
from audit.config.elicitation import PilotSettings, SimulationSettings, TrainingSettings
from audit.config.loader import Tenant
from audit.config.settings import Settings
from audit.constants import MIN_GROUP_SIZE
from audit.progress import ProgressCallback
from audit.record import Message
from audit.stats.classification import estimate_auc
from audit.studies.elicitation.dataset import Dataset, simulate_dataset
from audit.studies.elicitation.interviewer import Interviewer
from audit.studies.elicitation.metrics import list_positive_groups, measure_performance
from audit.studies.elicitation.models import (
    AucGain,
    Conclusion,
    Elicitation,
    ElicitationProvenance,
    PolicyName,
    PolicyPerformance,
    QuestionUse,
)
from audit.studies.elicitation.pilot import build_pilot_dataset, build_score_table
from audit.studies.elicitation.pilot_tables import read_pilot
from audit.studies.elicitation.policy import PolicyFile
from audit.studies.elicitation.training import Trainer, find_best_pair
from audit.version import __version__

# A gain counts only if its whole confidence interval is above this.
MIN_AUC_GAIN = 0.01
# One thread is faster on matrices this small, and keeps the sums independent of the core count.
THREAD_COUNT = 1
RANDOM_AUC = 0.5
SIMULATED_TENANT = Tenant("simulation", Settings(name="Synthetic applicants"))
COMPARISONS: tuple[tuple[PolicyName, PolicyName], ...] = (
    ("adaptive", "profile_only"),
    ("best_fixed", "profile_only"),
    ("adaptive", "best_fixed"),
    ("adaptive", "random"),
)


@dataclass(frozen=True)
class PolicyTrial:
    interviewer: Interviewer
    is_asked: BoolArray  # of the test applicants, like `scores`
    scores: FloatArray
    performance: PolicyPerformance


def analyze_simulation(settings: SimulationSettings, period: str, progress: ProgressCallback) -> Elicitation:
    with threadpool_limits(THREAD_COUNT):
        dataset = simulate_dataset(settings)
        trials = compare_policies(dataset, settings, progress)
    return build_result(dataset, trials, settings, SIMULATED_TENANT, period)


def analyze_pilot(
    settings: PilotSettings, tenant: Tenant, period: str, progress: ProgressCallback
) -> tuple[Elicitation, pd.DataFrame]:
    """Return the result, and the adaptive policy's scores of the test applicants."""
    progress("reading the pilot")
    pilot = read_pilot(tenant, settings)
    with threadpool_limits(THREAD_COUNT):
        dataset = build_pilot_dataset(pilot, settings)
        trials = compare_policies(dataset, settings, progress)
    scores = build_score_table(pilot, trials["adaptive"].scores, settings.seed, tenant.settings)
    return build_result(dataset, trials, settings, tenant, period), scores


def compare_policies(
    dataset: Dataset, settings: TrainingSettings, progress: ProgressCallback
) -> dict[PolicyName, PolicyTrial]:
    data, trials = dataset.training, dict[PolicyName, PolicyTrial]()

    def add_trial(name: PolicyName, trainer: Trainer) -> None:
        progress(f"training the policy {name}")
        trials[name] = run_trial(trainer, dataset, settings.seed)

    add_trial("profile_only", Trainer(data, settings, fixed_questions=()))
    add_trial("random", Trainer(data, settings, is_random=True))
    samples = data.validation, data.draw_calibration(np.random.default_rng(settings.seed))
    add_trial("best_fixed", Trainer(data, settings, find_best_pair(trials["random"].interviewer, samples)))
    add_trial("adaptive", Trainer(data, settings))
    return trials


def run_trial(trainer: Trainer, dataset: Dataset, seed: int) -> PolicyTrial:
    interviewer, test, groups = trainer.train_interviewer(), dataset.test, list_positive_groups(dataset)
    is_asked = interviewer.run_interviews(test.features, np.random.default_rng(seed))
    scores = interviewer.compute_scores(test.features, test.traits, is_asked)
    performance = PolicyPerformance(
        **dict(measure_performance(scores, test, groups)),
        uncorrected=measure_performance(
            expit(interviewer.compute_log_odds(test.features, is_asked)), test, groups
        ),
        calibration_error=max(trainer.calibration_errors),
        step_count=trainer.step_count,
        restore_count=trainer.restore_count,
    )
    return PolicyTrial(interviewer, is_asked, scores, performance)


def build_result(
    dataset: Dataset,
    trials: dict[PolicyName, PolicyTrial],
    settings: SimulationSettings | PilotSettings,
    tenant: Tenant,
    period: str,
) -> Elicitation:
    test, adaptive = dataset.test, trials["adaptive"]
    is_synthetic = isinstance(settings, SimulationSettings) or settings.synthetic
    policies = {name: trial.performance for name, trial in trials.items()}
    gains = tuple(_iter_auc_gains(trials, test.outcome == 1))
    conclusion = choose_conclusion(gains, {name: policy.auc_interval[0] for name, policy in policies.items()})
    questions = tuple(
        QuestionUse(
            id=key,
            text=text,
            share=None if 0 < count < MIN_GROUP_SIZE else count / len(test.outcome),
            is_in_best_pair=is_in_pair,
        )
        for (key, text), count, is_in_pair in zip(
            dataset.questions.items(),
            adaptive.is_asked.sum(axis=0).tolist(),
            trials["best_fixed"].is_asked[0].tolist(),
            strict=True,
        )
    )
    match_rate = None
    if dataset.is_relevant is not None:
        match_rate = float(
            dataset.is_relevant[adaptive.interviewer.select_questions(test.features, None)[1]].mean()
        )
    policy_json = _dump_policy(dataset, adaptive.interviewer, is_synthetic)
    pair = [question.id for question in questions if question.is_in_best_pair]
    result = Elicitation(
        tenant=tenant.id,
        name=tenant.name,
        period=period,
        synthetic=is_synthetic,
        conclusion=conclusion,
        headline=Message(f"elicitation.headline.{conclusion}", policies=policies, pair=pair),
        notes=tuple(_iter_notes(dataset, policies, settings.epsilon, is_synthetic)),
        policies=policies,
        auc_gains=gains,
        questions=questions,
        background_match_rate=match_rate,
        traits=dataset.trait_names,
        epsilon=settings.epsilon,
        test_count=len(test.outcome),
        majority_class_accuracy=max(test.outcome.mean(), 1 - test.outcome.mean()),
        provenance=ElicitationProvenance(
            version=__version__,
            created=get_today(),
            source="simulation" if isinstance(settings, SimulationSettings) else "pilot",
            settings=settings.model_dump(mode="json", exclude={"bank", "answers", "candidates"}),
            policy_sha256=hashlib.sha256(policy_json).hexdigest(),
        ),
    )
    result._policy_json = policy_json
    return result


def choose_conclusion(gains: Sequence[AucGain], auc_lower_bounds: dict[PolicyName, float]) -> Conclusion:
    """Prefer the fixed pair, which is simpler, unless adaptive questions are shown to do better."""
    wins = {
        (gain.policy, gain.baseline)
        for gain in gains
        if gain.interval[0] > MIN_AUC_GAIN and auc_lower_bounds[gain.policy] > RANDOM_AUC
    }
    if ("best_fixed", "profile_only") in wins and ("adaptive", "best_fixed") not in wins:
        return "best_fixed"
    return "adaptive" if ("adaptive", "profile_only") in wins else "no_benefit"


def _iter_auc_gains(trials: dict[PolicyName, PolicyTrial], is_positive: BoolArray) -> Iterator[AucGain]:
    aucs = {name: estimate_auc(trial.scores, is_positive) for name, trial in trials.items()}
    for policy, baseline in COMPARISONS:
        gain = aucs[policy] - aucs[baseline]
        interval = gain.compute_interval(np.arange(len(is_positive)))
        yield AucGain(policy=policy, baseline=baseline, gain=gain.value, interval=interval)


def _iter_notes(
    dataset: Dataset, policies: dict[PolicyName, PolicyPerformance], epsilon: float, is_synthetic: bool
) -> Iterator[Message]:
    adaptive = policies["adaptive"]
    if is_synthetic:
        yield Message("elicitation.note.synthetic")
    status = "exceeded" if adaptive.multiaccuracy_interval[0] > epsilon else "consistent"
    yield Message(f"elicitation.note.bound_{status}", policy=adaptive, epsilon=epsilon)
    yield Message("elicitation.note.opportunity", policy=adaptive)
    if not dataset.attributes:
        yield Message("elicitation.note.no_attributes")


def _dump_policy(dataset: Dataset, interviewer: Interviewer, is_synthetic: bool) -> bytes:
    return PolicyFile(
        synthetic=is_synthetic,
        questions=dataset.questions,
        traits=dataset.trait_names,
        has_lexicon_trait=dataset.has_lexicon_trait,
        encoders=dataset.encoders,
        selector=[array.tolist() for array in interviewer.selector],
        scorer=[array.tolist() for array in interviewer.scorer],
        epsilon=interviewer.correction.bound,
        correction=interviewer.correction.coefficients.tolist(),
    ).dump_json_bytes()
