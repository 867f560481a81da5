"""Synthetic applicants, whose answers are templates. Slot 0 is the profile, and the questions follow."""

import tomllib
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import numpy as np

from audit.arrays import FloatArray, IntArray, NumericArray
from audit.formatting import capitalize_first

SKILL_RATE = 0.2
UNINFORMATIVE_RATE = 0.1
TONE_NOISE = 0.3
TRAIT_NAME = "self_promotion"
GENDERS = ("Female", "Male")
ALL_PARAPHRASES = range(6)
TRAINING_PARAPHRASES, RESERVED_PARAPHRASES = ALL_PARAPHRASES[:-2], ALL_PARAPHRASES[-2:]


@dataclass(frozen=True)
class SyntheticApplicants:
    text_index: IntArray  # shape (applicants, slots), into the rows of `Simulator.texts`
    outcome: FloatArray
    self_promotion: FloatArray
    background_index: IntArray
    gender_index: IntArray  # into GENDERS


class Simulator:
    def __init__(self, gender_correlation: float = 0, is_uninformative: bool = False) -> None:
        """`gender_correlation` is Pearson's, between self-promotion and being male."""
        self._gender_slope, self._is_uninformative = gender_correlation * 3**0.5, is_uninformative
        self._wording = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
        questions, backgrounds = self._wording["questions"], list(self._wording["backgrounds"])
        self.questions: dict[str, str] = {key: question["text"] for key, question in questions.items()}
        prompts = [None, *questions.values()]
        self._is_self_rating = np.array([not prompt or "topic" not in prompt for prompt in prompts])
        # Shape (backgrounds, slots): whether the slot is a factual question for the background.
        self.is_relevant = np.array(
            [[(prompt or {}).get("background") == name for prompt in prompts] for name in backgrounds]
        )
        # Background, evidence, tone, and the paraphrases of the tone and of the statement.
        self._cell_shape = (len(backgrounds), 2, len(self._wording["tones"]), *[len(ALL_PARAPHRASES)] * 2)
        cells = product(*map(range, self._cell_shape))
        self.texts = np.array(
            [[self._format_text(prompt, *cell) for prompt in prompts] for cell in cells], object
        )

    def draw_applicants(
        self, count: int, paraphrases: range, rng: np.random.Generator
    ) -> SyntheticApplicants:
        has_skill, trait = rng.random((count, 1)) < SKILL_RATE, rng.random((count, 1))
        background_index = rng.integers(len(self.is_relevant), size=count)
        evidence_rate = np.select(
            [np.array(self._is_uninformative), self._is_self_rating, self.is_relevant[background_index]],
            [
                UNINFORMATIVE_RATE,
                np.where(has_skill, 0.15 + 0.7 * trait, 0.25 * trait),
                np.where(has_skill, 0.7 + 0.2 * trait, 0.05),
            ],
            UNINFORMATIVE_RATE,
        )
        shape = evidence_rate.shape
        cells = (
            background_index[:, None],
            rng.random(shape) < evidence_rate,
            (3 * rng.normal(trait, TONE_NOISE, shape)).clip(0, 2).astype(int),
            *rng.integers(paraphrases.start, paraphrases.stop, (2, *shape)),
        )
        is_male = rng.random(count) < 0.5 + self._gender_slope * (trait[:, 0] - 0.5)
        text_index = np.asarray(np.ravel_multi_index(cells, self._cell_shape))
        return SyntheticApplicants(
            text_index, has_skill[:, 0].astype(float), trait[:, 0], background_index, is_male.astype(int)
        )

    def _format_text(
        self,
        question: dict[str, str] | None,
        background_index: int,
        has_evidence: int,
        tone_index: int,
        tone_paraphrase: int,
        statement_paraphrase: int,
    ) -> str:
        """Return an answer to `question`, or a profile if it is None."""
        topic = (question or {}).get("topic")
        statements = self._wording["statements"]["fact" if topic else "claim"]
        statement = statements["evidence" if has_evidence else "no_evidence"][statement_paraphrase]
        tone: str = list(self._wording["tones"].values())[tone_index][tone_paraphrase]
        text = tone.format(statement=statement.format(topic=topic))
        if question:
            return text
        background = list(self._wording["backgrounds"].values())[background_index]
        introduction = self._wording["profile"]["introductions"][tone_paraphrase].format(**background)
        return f"{capitalize_first(introduction)} {text}"


def take_slots(values: NumericArray, applicants: SyntheticApplicants) -> NumericArray:
    """Return the texts of `applicants`, or their features. `values` is indexed like `Simulator.texts`."""
    return values[applicants.text_index, np.arange(values.shape[1])]
