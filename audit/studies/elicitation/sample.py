"""Writes a synthetic pilot, in the format that `elicit train` reads."""

from pathlib import Path

import numpy as np
import pandas as pd

from audit.errors import ConfigError
from audit.formatting import format_toml
from audit.studies.elicitation.simulator import ALL_PARAPHRASES, GENDERS, TRAIT_NAME, Simulator, take_slots

CONFIG_FILE = "audit.toml"
HEADER = "# Synthetic data from `bias-audit elicit sample`. It describes no real person.\n"
CONFIG = f"""{HEADER}[tenants.synthetic]
name = "Synthetic pilot"

[tenants.synthetic.elicitation]
bank = "bank.toml"
answers = "answers.csv"
candidates = "candidates.csv"
traits = ["{TRAIT_NAME}"]
synthetic = true
"""


def write_sample_pilot(directory: Path, simulator: Simulator, applicant_count: int, seed: int) -> None:
    if any(directory.glob("*")):
        raise ConfigError(f"{directory} is not empty. Choose a new directory.")
    applicants = simulator.draw_applicants(applicant_count, ALL_PARAPHRASES, np.random.default_rng(seed))
    texts = take_slots(simulator.texts, applicants)
    ids = pd.Index([f"synthetic-{index + 1:05}" for index in range(applicant_count)], name="candidate_id")
    candidates = {
        "profile_text": texts[:, 0],
        "outcome": applicants.outcome.astype(int),
        TRAIT_NAME: applicants.self_promotion.round(4),
        "gender": np.array(GENDERS)[applicants.gender_index],
    }
    answers = pd.DataFrame(texts[:, 1:], ids, pd.Index(list(simulator.questions), name="question_id"))
    questions = "".join(f"{key} = {format_toml(text)}\n" for key, text in simulator.questions.items())
    directory.mkdir(parents=True, exist_ok=True)
    pd.DataFrame(candidates, ids).to_csv(directory / "candidates.csv")
    answers.stack().rename("answer_text").to_csv(directory / "answers.csv")
    (directory / "bank.toml").write_text(f"{HEADER}[questions]\n{questions}", encoding="utf-8")
    (directory / CONFIG_FILE).write_text(CONFIG, encoding="utf-8")
