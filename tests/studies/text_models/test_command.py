"""The `text-models` command, on synthetic data."""

import importlib.util
import re
import stat

import numpy as np
import pandas as pd
import pytest

from audit.config.loader import load_config
from audit.scoring.embedding_cache import encode_with_cache
from audit.scoring.encoder import TextEncoder
from audit.studies.text_models.analysis import fit_text_models
from audit.studies.text_models.synthetic import STAGES, generate_applications, write_example
from tests.commands import read_json, run_cli
from tests.documents import extract_pdf_pages

pytestmark = pytest.mark.slow

CONFIG = """
[defaults]
scores = "scores.parquet"
candidates = "candidates.csv"
columns = { job_text = "Posting" }
stages = ["Applied", "Interview", "Finalist"]

[tenants.acme.text_models]
shortlist_stage = "Interview"
finalist_stage = "Finalist"
"""


def test_report_is_published_exported_and_verified(tmp_path):
    rows = generate_applications(50, 160)
    rows.loc[0, "candidate_id"] = "=1+1"
    rows.loc[1, "resume_text"] = ""
    rows.loc[2, "resume_text"] += " Raresecret."
    scores = rows.drop(columns=["resume_text", "gender"]).rename(columns={"job_text": "Posting"})
    scores = scores.assign(
        score=rows["screener_utility"], badge=np.where(rows["screener_utility"] > 0, "HOT", "COLD")
    )
    scores.to_parquet(tmp_path / "scores.parquet")
    rows[["candidate_id", "gender", "resume_text"]].to_csv(tmp_path / "candidates.csv", index=False)
    (tmp_path / "audit.toml").write_text(CONFIG)
    options = ("audit.toml", "--out", "out", "--period", "q1")

    refusal = run_cli("text-models", *options, "--export", "out/acme/scores.csv", cwd=tmp_path, status=2)
    assert "cannot go among" in refusal.stderr
    process = run_cli("text-models", *options, "--export", "predicted.csv", "--verbose", cwd=tmp_path)
    assert "resume_text is blank: 1 application" in process.stdout
    directory = tmp_path / "out/acme/_text_models/q1"
    result = read_json(directory / "text_models.json")
    assert result["screener"]["auc"] > result["manager"]["auc"] > 0.6
    assert result["theta"] > 0.3 > abs(result["delta"])
    levels = [int(level) for level in re.findall(r"<h(\d)", (directory / "text_models.html").read_text())]
    assert np.diff([0, *levels]).max() == 1, "PDF/UA-1 forbids skipping a heading level"
    pages = "".join(extract_pdf_pages((directory / "text_models.pdf").read_bytes()))
    assert "only a what-if" in pages
    outputs = (pages, (directory / "text_models.json").read_text(), process.stdout, process.stderr)
    for secret in ("raresecret", "emily", "okafor", "example.com", "c000003"):
        assert secret not in "".join(outputs).lower()

    export = pd.read_csv(tmp_path / "predicted.csv")
    assert len(export) == len(rows) - 1
    assert set(export["interview_score_source"]) == {"predicted"}
    assert not export["candidate_id"].str.startswith("=").any()
    assert export.merge(rows)[["interview_score", "manager_utility"]].corr("spearman").iloc[0, 1] > 0.6
    assert "same figures" in run_cli("verify", directory, "--recompute", "audit.toml", cwd=tmp_path).stdout

    run_cli("run", *options, "--format", "json", cwd=tmp_path)
    inputs = read_json(tmp_path / "out/acme/q1/results.json")["provenance"]["inputs"]
    assert not any({"resume_text", "job_text"} & set(record["columns"]) for record in inputs)


@pytest.mark.filterwarnings("ignore:type .* has multiple .* slots:DeprecationWarning")  # from transformers
@pytest.mark.skipif(not importlib.util.find_spec("sentence_transformers"), reason="needs .[embeddings]")
def test_embeddings_learn_a_planted_sentence_and_are_cached_privately(tmp_path, monkeypatch):
    monkeypatch.setattr("audit.scoring.embedding_cache.user_cache_path", lambda name: tmp_path / name)
    rows, generator = generate_applications(50, 40), np.random.default_rng(0)
    is_nurse, is_leader = generator.random((2, len(rows))) < 0.5
    is_shortlisted = generator.random(len(rows)) < np.where(is_nurse, 0.8, 0.2)
    is_finalist = generator.random(len(rows)) < np.where(is_leader, 0.8, 0.2)
    rows["stage"] = np.array(STAGES)[is_shortlisted * (1 + is_finalist)]
    rows["resume_text"] = [
        f"{'Nurse' if nurse else 'Plumber'}. {'Supervisor' if leader else 'Trainee'}. "
        f"Since {2000 + index % 15}."
        for index, (nurse, leader) in enumerate(zip(is_nurse, is_leader, strict=True))
    ]
    config_path = write_example(tmp_path / "data", rows)
    config_path.write_text(config_path.read_text().replace(" }", ', encoder = "embeddings" }'))
    [tenant] = load_config(config_path).tenants

    result, _ = fit_text_models(tenant, "period")
    for stage, expected in ((result.screener, "nurse"), (result.manager, "supervisor")):
        assert stage.auc == pytest.approx(0.8, abs=0.04)
        assert (expected, "raises") in [(term.term, term.direction) for term in stage.top_terms[:2]]
    [cache_path] = (tmp_path / "bias-audit/embeddings").iterdir()
    assert [stat.S_IMODE(path.stat().st_mode) for path in (cache_path.parent, cache_path)] == [0o700, 0o600]
    assert b"Nurse" not in cache_path.read_bytes()

    encoder, texts = TextEncoder(), rows["resume_text"][:3].tolist()
    expected = encoder.encode_texts(texts)
    monkeypatch.delattr(TextEncoder, "encode_texts")
    np.testing.assert_allclose(encode_with_cache(encoder, texts), expected, atol=1e-5)
