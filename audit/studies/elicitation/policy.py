"""A trained policy: its JSON file, and its use on new transcripts."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, ValidationError, model_validator

from audit.arrays import BoolArray, FloatArray, NumericArray
from audit.config.base import SettingsModel, parse_settings
from audit.errors import AuditError
from audit.formatting import format_list
from audit.record import Record
from audit.scoring.correction import MultiaccuracyCorrection
from audit.studies.elicitation.encoding import EMBEDDING_SIZE, Matrix, SlotEncoder, Weight
from audit.studies.elicitation.interviewer import QUESTION_COUNT, Interviewer
from audit.studies.elicitation.traits import score_self_promotion


class PolicyFile(Record):
    """The schema of `policy.json`."""

    format: Literal[1] = 1
    synthetic: bool
    questions: dict[str, str] = Field(min_length=QUESTION_COUNT)
    traits: tuple[str, ...] = Field(min_length=1)
    has_lexicon_trait: bool
    encoders: list[SlotEncoder]
    selector: list[Matrix]
    scorer: list[Matrix]
    epsilon: float
    correction: list[Weight]  # the intercept, then one coefficient for each trait

    @model_validator(mode="after")
    def _check_shapes(self) -> Self:
        question_count = len(self.questions)
        if (len(self.encoders), len(self.selector), len(self.scorer)) != (question_count + 1, 2, 4):
            raise ValueError("expected an encoder for each slot, 2 arrays in 'selector' and 4 in 'scorer'")
        dimension_count, unit_count = len(self.encoders[0].means), len(self.scorer[2])
        state_size = len(self.encoders) * (dimension_count + 1)
        shapes = [
            (state_size, question_count),
            (1, question_count),
            (state_size, unit_count),
            (1, unit_count),
            (unit_count, 1),
            (1, 1),
        ]
        expected: list[tuple[Any, tuple[int, ...]]] = [*zip(self.selector + self.scorer, shapes, strict=True)]
        expected.append((self.correction, (2 if self.has_lexicon_trait else len(self.traits) + 1,)))
        for encoder in self.encoders:
            input_size = EMBEDDING_SIZE if encoder.idf_by_term is None else len(encoder.idf_by_term) or -1
            expected += [
                (encoder.components, (dimension_count, input_size)),
                (encoder.means, (dimension_count,)),
            ]
        for values, shape in expected:
            if np.shape(values) != shape:
                raise ValueError(f"expected an array of shape {shape}, found {np.shape(values)}")
        return self


class Transcript(SettingsModel):
    profile_text: str
    answers: dict[str, str] = {}  # by question id
    traits: dict[str, Annotated[float, Field(ge=0, le=1)]] = {}


class Policy:
    """A transcript is a mapping with `profile_text`, `answers` (by question id) and `traits` (by name).

    As a `Scorer`, a policy takes a sequence of transcripts.
    """

    def __init__(self, content: PolicyFile) -> None:
        self.questions, self.synthetic = dict(content.questions), content.synthetic
        self.traits = () if content.has_lexicon_trait else content.traits  # those that a caller must supply
        self._encoders = content.encoders
        selector, scorer = (
            [np.array(array, np.float32) for array in arrays] for arrays in (content.selector, content.scorer)
        )
        coefficients = np.array(content.correction)
        correction = MultiaccuracyCorrection(content.epsilon, np.zeros(len(coefficients) - 1), coefficients)
        self._interviewer = Interviewer(selector, scorer, correction)

    def select_question(self, transcript: Mapping[str, Any]) -> str | None:
        """Return the id of the next question, or None if the interview is complete."""
        features, is_asked = self._encode_transcript(self._parse_transcript(transcript))
        if is_asked.sum() == QUESTION_COUNT:
            return None
        return list(self.questions)[self._interviewer.rank_questions(features, is_asked, None).argmax()]

    def score_transcript(self, transcript: Mapping[str, Any]) -> float:
        """Return the corrected probability of the skill. The interview must be complete."""
        parsed = self._parse_transcript(transcript)
        if len(parsed.answers) < QUESTION_COUNT:
            raise AuditError(
                f"transcript.answers: expected {QUESTION_COUNT} answers, found {len(parsed.answers)}. "
                "The scorer is calibrated on complete interviews, so ask until select_question returns None."
            )
        if missing_names := [name for name in self.traits if name not in parsed.traits]:
            raise AuditError(f"transcript.traits: expected a value for {format_list(missing_names)}.")
        supplied_traits = np.array([[parsed.traits[name] for name in self.traits]])
        traits = supplied_traits if self.traits else score_self_promotion([parsed.profile_text])
        features, is_asked = self._encode_transcript(parsed)
        return float(self._interviewer.compute_scores(features, traits, is_asked)[0])

    def __call__(self, transcripts: Iterable[Mapping[str, Any]], /) -> FloatArray:
        return np.array([self.score_transcript(transcript) for transcript in transcripts])

    def _parse_transcript(self, transcript: Mapping[str, Any]) -> Transcript:
        # The keys are checked first, because a validation error would quote a key, which may be an answer.
        answers = transcript.get("answers", {}) if isinstance(transcript, Mapping) else {}
        if isinstance(answers, Mapping) and answers.keys() - self.questions.keys():
            raise AuditError(
                f"transcript.answers: unknown question id. The bank has {format_list(list(self.questions))}."
            )
        parsed = parse_settings(Transcript, transcript, "transcript")
        if len(parsed.answers) > QUESTION_COUNT:
            raise AuditError(
                f"transcript.answers: expected at most {QUESTION_COUNT} answers, found {len(parsed.answers)}."
            )
        return parsed

    def _encode_transcript(self, transcript: Transcript) -> tuple[NumericArray, BoolArray]:
        texts = [transcript.profile_text, *map(transcript.answers.get, self.questions)]
        features = np.zeros((1, len(texts), len(self._encoders[0].means) + 1), np.float32)
        for slot_index, text in enumerate(texts):
            if text is not None:
                features[:, slot_index] = self._encoders[slot_index].encode_texts(
                    np.array([text.strip()], object)
                )
        return features, np.array([[text is not None for text in texts[1:]]])


def load_policy(path: str | os.PathLike[str]) -> Policy:
    """Load the `policy.json` that `bias-audit elicit` wrote. Raise AuditError if it is not valid."""
    try:
        return Policy(PolicyFile.model_validate_json(Path(path).read_bytes()))
    except OSError as error:
        raise AuditError(f"Cannot read the policy {path}: {error.strerror}.") from None
    except ValidationError as error:
        detail = error.errors()[0]
        key = "".join(f"{part}: " for part in detail["loc"][:1])
        raise AuditError(
            f"{path} is not a valid policy: {key}{detail['msg'].removeprefix('Value error, ')}."
        ) from None
