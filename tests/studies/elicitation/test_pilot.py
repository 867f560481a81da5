"""`elicit train` on a synthetic pilot, its input checks, and the policy that it saves."""

import importlib.util
import json
import shutil

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import audit
from audit.cli import main
from audit.config.loader import load_config
from audit.progress import ignore_progress
from audit.studies.elicitation.analysis import analyze_pilot
from audit.studies.elicitation.encoding import fit_slot_encoders
from audit.studies.elicitation.pilot import split_pilot
from audit.studies.elicitation.pilot_tables import read_pilot
from audit.studies.elicitation.traits import score_self_promotion
from tests.commands import read_json
from tests.documents import HtmlPage
from tests.test_docs import ROOT, extract_code_blocks

SECRET = "zanzibar"
TRANSCRIPT = {
    "profile_text": "A nurse.",
    "answers": {"meal": "Soup.", "weekend": "Hiking."},
    "traits": {"self_promotion": 0.5},
}


def invoke_cli(*arguments, status=0):
    result = CliRunner().invoke(main, list(map(str, arguments)))
    assert result.exit_code == status, result.output
    assert "failed unexpectedly" not in result.output
    assert SECRET not in result.output.lower()
    return result


def edit_table(path, edit):
    edit(pd.read_csv(path, dtype=str)).to_csv(path, index=False)


def edit_text(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def set_cell(column, value):
    return lambda rows: rows.assign(**{column: [value, *rows[column][1:]]})


def load_pilot_settings(directory):
    [(tenant, settings)] = load_config(directory / "audit.toml").pilots
    return tenant, settings


@pytest.fixture(scope="module")
def sample_directory(tmp_path_factory):
    """A pilot in which 19 applicants use SECRET in every text."""
    directory = tmp_path_factory.mktemp("pilot")
    invoke_cli("elicit", "sample", directory, "--applicants", 2000)
    for name, column in {"answers.csv": "answer_text", "candidates.csv": "profile_text"}.items():
        rows = pd.read_csv(directory / name)
        rows.loc[rows["candidate_id"] < "synthetic-00020", column] += f" {SECRET} {SECRET} {SECRET}"
        rows.to_csv(directory / name, index=False)
    edit_text(directory / "audit.toml", "synthetic = true", "synthetic = true\nsteps = 48")
    return directory


@pytest.fixture
def directory(sample_directory, tmp_path):
    return shutil.copytree(sample_directory, tmp_path / "pilot")


@pytest.fixture(scope="module")
def report_directory(sample_directory, tmp_path_factory):
    output_directory = tmp_path_factory.mktemp("out")
    options = "--out", output_directory, "--period", "trial", "--export", output_directory / "scores.csv"
    printed = json.loads(
        invoke_cli("elicit", "train", sample_directory / "audit.toml", "--json", *options).stdout
    )
    directory = output_directory / "synthetic/_elicitation/trial"
    assert printed == read_json(directory / "elicitation.json")
    return directory


def run_interview(policy, profile_text, traits, answers):
    transcript = {"profile_text": profile_text, "answers": {}, "traits": traits}
    while (question_id := policy.select_question(transcript)) is not None:
        assert question_id not in transcript["answers"]
        transcript["answers"][question_id] = answers[question_id]
    return transcript


def assert_policy_reproduces_scores(policy, directory, scores):
    candidates = pd.read_csv(directory / "candidates.csv", index_col="candidate_id").loc[
        scores["candidate_id"]
    ]
    answers = pd.read_csv(directory / "answers.csv").set_index(["candidate_id", "question_id"])["answer_text"]
    transcripts = [
        run_interview(policy, row["profile_text"], dict(row[list(policy.traits)]), answers[candidate_id])
        for candidate_id, row in candidates.iterrows()
    ]
    np.testing.assert_allclose(policy(transcripts), scores["score"], atol=1e-4)


@pytest.mark.slow
def test_outputs_are_labeled_and_hold_no_text_or_rare_term(report_directory):
    result = read_json(report_directory / "elicitation.json")
    assert list(result["policies"]) == ["profile_only", "random", "best_fixed", "adaptive"]
    assert (result["synthetic"], result["test_count"]) == (True, pytest.approx(400, abs=2))
    text = HtmlPage((report_directory / "elicitation.html").read_text()).text
    assert "Multiaccuracy does not equalize opportunity" in text
    assert "These results are synthetic" in text
    for name in ("elicitation.json", "elicitation.html", "policy.json"):
        content = (report_directory / name).read_text().lower()
        assert not any(part in content for part in (SECRET, "synthetic-0", "work alone on"))


def test_saved_policy_reproduces_the_exported_scores(report_directory, sample_directory):
    scores = pd.read_csv(report_directory.parents[2] / "scores.csv")
    assert_policy_reproduces_scores(
        audit.load_policy(report_directory / "policy.json"), sample_directory, scores[:25]
    )


def test_exported_scores_can_be_audited(report_directory):
    result = audit.evaluate(pd.read_csv(report_directory.parents[2] / "scores.csv"))
    assert set(result.to_frame()["group"]) >= {"Female", "Male"}


def test_docs_example_runs_on_unseen_text(report_directory, tmp_path, monkeypatch, capsys):
    shutil.copytree(report_directory, tmp_path / "out/synthetic/_elicitation/trial")
    monkeypatch.chdir(tmp_path)
    [code] = extract_code_blocks(ROOT / "docs/elicitation.md", "py")
    exec(code, {})
    assert 0 < float(capsys.readouterr().out.split()[-1]) < 1


@pytest.mark.slow
def test_verify_recomputes_the_report_and_detects_other_inputs(report_directory, directory):
    assert (
        "same figures"
        in invoke_cli("verify", report_directory, "--recompute", directory / "audit.toml").output
    )
    edit_table(
        directory / "candidates.csv",
        lambda rows: rows.assign(self_promotion=rows["self_promotion"][::-1].values),
    )
    output = invoke_cli("verify", report_directory, "--recompute", directory / "audit.toml", status=1).output
    assert "different values" in output


@pytest.mark.slow
def test_row_order_and_headers_change_nothing(report_directory, directory):
    headers = {"candidate_id": "person", "answer_text": "reply", "profile_text": "bio", "outcome": "verified"}
    for name in ("answers.csv", "candidates.csv"):
        edit_table(directory / name, lambda rows: rows.sample(frac=1, random_state=0).rename(columns=headers))
    edit_text(
        directory / "audit.toml",
        "steps = 48",
        "steps = 48\n" + "\n".join(f'columns.{key} = "{value}"' for key, value in headers.items()),
    )
    tenant, settings = load_pilot_settings(directory)
    result, _ = analyze_pilot(settings, tenant, "trial", ignore_progress)
    expected = read_json(report_directory / "elicitation.json")
    assert result.model_dump(mode="json", include={"policies"})["policies"] == expected["policies"]
    assert result.provenance.policy_sha256 == expected["provenance"]["policy_sha256"]


def test_splits_are_disjoint_and_stratified(sample_directory):
    pilot = read_pilot(*load_pilot_settings(sample_directory))
    splits = split_pilot(pilot, 0)
    assert sorted(np.concatenate(splits)) == list(range(2000))
    np.testing.assert_allclose([len(rows) for rows in splits], [1000, 400, 200, 400], atol=2)
    np.testing.assert_allclose(
        [pilot.outcome[rows].mean() for rows in splits], pilot.outcome.mean(), atol=0.005
    )


def test_encoder_reads_no_name_or_gendered_pronoun():
    texts = np.array(
        [["Maria said she led it"], ["James said he led it"], ["nothing to report"]] * 30, object
    )
    [encoder] = fit_slot_encoders(texts, [], "tfidf", 4)
    features = encoder.encode_texts(texts[:3, 0])
    assert encoder.idf_by_term.keys().isdisjoint({"maria", "james", "she", "he"})
    assert np.array_equal(features[0], features[1])
    assert not np.array_equal(features[0], features[2])


def test_lexicon_counts_boasts_and_hedges():
    scores = score_self_promotion(
        ["Perhaps I THINK so", "A thinker from Bestwood", "The best, outstanding, maybe"]
    )
    assert scores[:, 0].tolist() == [1 / 4, 1 / 2, 3 / 5]


def train_saved_policy(directory):
    tenant, settings = load_pilot_settings(directory)
    result, scores = analyze_pilot(settings, tenant, "trial", ignore_progress)
    result.apply_branding(load_config(directory / "audit.toml").report).write(directory, ["json"])
    return audit.load_policy(directory / "policy.json"), scores


@pytest.mark.slow
def test_pilot_needs_no_trait_or_group_column(directory):
    edit_table(directory / "candidates.csv", lambda rows: rows.drop(columns=["gender", "self_promotion"]))
    edit_text(directory / "audit.toml", 'traits = ["self_promotion"]', "")
    policy, scores = train_saved_policy(directory)
    assert policy.traits == ()
    assert "no protected attribute" in read_json(directory / "elicitation.json")["notes"][-1]
    assert_policy_reproduces_scores(policy, directory, scores[:10])


@pytest.mark.slow
# Raised while transformers imports the extension module of `kernels`.
@pytest.mark.filterwarnings("ignore:type .* has multiple .* slots:DeprecationWarning")
@pytest.mark.skipif(not importlib.util.find_spec("sentence_transformers"), reason="needs .[embeddings]")
def test_embedding_policy_learns_and_reproduces_its_scores(directory):
    # Few distinct texts keep the encoding short.
    is_skilled = pd.read_csv(directory / "candidates.csv", index_col="candidate_id")["outcome"] == 1
    edit_table(directory / "candidates.csv", lambda rows: rows.assign(profile_text="A nurse."))
    answers = pd.read_csv(directory / "answers.csv").assign(answer_text="I did my own part.")
    answers.loc[
        answers["candidate_id"].map(is_skilled) & (answers["question_id"] == "meal"), "answer_text"
    ] = "I led the team."
    answers.to_csv(directory / "answers.csv", index=False)
    edit_text(directory / "audit.toml", "steps = 48", 'steps = 150\nencoder = "embeddings"')
    policy, scores = train_saved_policy(directory)
    assert_policy_reproduces_scores(policy, directory, scores[:5])
    # Neither answer shares a content word with the training texts.
    skilled_score, unskilled_score = (
        policy.score_transcript(
            run_interview(policy, "A nurse.", TRANSCRIPT["traits"], dict.fromkeys(policy.questions, text))
        )
        for text in ("I was captain of our squad.", "I just handled what was mine.")
    )
    assert skilled_score > unskilled_score


def add_race_proxy(rows):
    races = np.resize(
        ["White", "Black", "Asian", "Hispanic", "Two or more races", "Native American"], len(rows)
    )
    return rows.assign(
        race=races, self_promotion=(rows["self_promotion"].astype(float) + (races == "Asian")) / 2
    )


@pytest.mark.parametrize(
    ("name", "edit", "expected"),
    [
        ("candidates", lambda rows: rows[1:], "at least 2,000 applicants, found 1,999"),
        (
            "candidates",
            lambda rows: rows.assign(outcome=(rows.index < 299) * 1),
            "300 positive outcomes, found 299",
        ),
        ("candidates", lambda rows: rows.assign(outcome=1), "300 negative outcomes, found 0"),
        ("candidates", lambda rows: rows.drop(columns="profile_text"), "no column 'profile_text'"),
        ("candidates", lambda rows: rows.drop(columns="self_promotion"), "no column 'self_promotion'"),
        ("candidates", set_cell("candidate_id", "synthetic-00002"), "candidate_id that an earlier row has"),
        ("candidates", set_cell("outcome", ""), "1 row has no valid outcome"),
        ("candidates", set_cell("outcome", SECRET), "no valid outcome"),
        ("candidates", set_cell("self_promotion", "1.2"), "'self_promotion' that is blank or outside 0 to 1"),
        ("candidates", set_cell("self_promotion", SECRET), "not a finite number"),
        (
            "candidates",
            lambda rows: rows.assign(self_promotion=(rows["gender"] == "Male") * 1),
            "proxy for gender",
        ),
        ("candidates", add_race_proxy, "proxy for race"),
        ("candidates", lambda rows: rows.assign(self_promotion=rows["outcome"]), "proxy for the outcome"),
        ("candidates", lambda rows: rows.assign(profile_text=rows.index + 10), "No word in profile_text"),
        ("candidates", lambda rows: rows.assign(tenant="other"), "no row for 'synthetic'"),
        ("answers", lambda rows: rows.drop(columns="answer_text"), "no column 'answer_text'"),
        ("answers", set_cell("question_id", "q99"), "unknown question_id (q99)"),
        ("answers", set_cell("question_id", f"I live in {SECRET}"), "unknown question_id."),
        ("answers", set_cell("candidate_id", SECRET), "not in the candidates table"),
        ("answers", set_cell("question_id", "meal"), "1 row has a duplicate answer"),
        ("answers", set_cell("answer_text", " "), "1 answer missing or blank, to rate_leadership"),
        ("answers", lambda rows: rows[2:], "2 answers missing"),
        ("answers", lambda rows: rows[:0], "24,000 answers missing"),
    ],
)
def test_invalid_table_is_refused_with_its_cause(directory, name, edit, expected):
    edit_table(directory / f"{name}.csv", edit)
    assert (
        expected
        in invoke_cli(
            "elicit", "train", directory / "audit.toml", "--out", directory / "out", status=1
        ).output
    )
    assert not (directory / "out").exists()


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ('"self_promotion"', '"is_female"', "stands for gender"),
        ('"self_promotion"', '"age_score"', "names a protected attribute"),
        ('"bank.toml"', '"absent.toml"', "Cannot read the question bank"),
        ("steps = 48", "epsilon = 0", "elicitation.epsilon"),
        ("steps = 48", "rollouts = 1", "at least 2 questions"),
    ],
)
def test_invalid_setting_is_refused_with_its_cause(directory, old, new, expected):
    edit_text(directory / "audit.toml", old, new)
    assert (
        expected
        in invoke_cli(
            "elicit", "train", directory / "audit.toml", "--out", directory / "out", status=2
        ).output
    )


@pytest.mark.parametrize("size", [7, 41])
def test_bank_of_the_wrong_size_is_refused(directory, size):
    (directory / "bank.toml").write_text(
        "[questions]\n" + "".join(f'q{index} = "?"\n' for index in range(size))
    )
    output = invoke_cli(
        "elicit", "train", directory / "audit.toml", "--out", directory / "out", status=2
    ).output
    assert f"expected 8 to 40 questions, found {size}" in output


def test_sample_never_overwrites(sample_directory):
    assert "is not empty" in invoke_cli("elicit", "sample", sample_directory, status=2).output


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"answers": {SECRET: "meal"}}, "unknown question id"),
        ({"answers": {"meal": SECRET}}, "expected 2 answers, found 1"),
        ({"answers": dict.fromkeys(("meal", "weekend", "rate_influence"), SECRET)}, "at most 2 answers"),
        ({"traits": {}}, "a value for self_promotion"),
        ({"traits": {"self_promotion": float("nan")}}, "traits.self_promotion"),
        ({"profile_text": [SECRET]}, "profile_text"),
    ],
)
def test_invalid_transcript_is_refused(report_directory, changes, expected):
    with pytest.raises(audit.AuditError, match=expected) as error:
        audit.load_policy(report_directory / "policy.json").score_transcript(TRANSCRIPT | changes)
    assert SECRET not in str(error.value)


@pytest.mark.parametrize(
    "edit",
    [
        lambda content: content.update(format=2),
        lambda content: content.update(correction=[0, float("nan")]),
        lambda content: content.update(correction=[0, 1e300]),
        lambda content: content["traits"].append("other"),
        lambda content: content["questions"].popitem(),
        lambda content: content["scorer"][0][3].pop(),
        lambda content: content["selector"][0].pop(),
        lambda content: content["encoders"][2]["idf_by_term"].popitem(),
    ],
)
def test_edited_policy_is_refused(report_directory, tmp_path, edit):
    content = read_json(report_directory / "policy.json")
    edit(content)
    (tmp_path / "policy.json").write_text(json.dumps(content))
    with pytest.raises(audit.AuditError, match="is not a valid policy"):
        audit.load_policy(tmp_path / "policy.json")


@pytest.mark.slow
def test_simulate_prints_json_and_verifies(tmp_path, sample_directory):
    options = (
        "--steps",
        48,
        "--applicants",
        1000,
        "--gender-correlation",
        0.5,
        "--out",
        tmp_path,
        "--period",
        "trial",
    )
    result = json.loads(invoke_cli("elicit", "simulate", "--json", *options).stdout)
    assert result["synthetic"]
    assert all(policy.keys() >= {"auc", "multiaccuracy_error"} for policy in result["policies"].values())
    invoke_cli(
        "verify", tmp_path / "simulation/_elicitation/trial", "--recompute", sample_directory / "audit.toml"
    )
