"""`init` on the exports of applicant tracking systems, and on random tables."""

import random
import re
import tomllib

import pytest

import audit
from audit.batch.check_task import check_tenant
from audit.config.loader import build_config
from audit.config.source import Source
from audit.config_generator.draft import write_config
from audit.progress import ignore_progress
from tests.cli.ats_exports import (
    GROUP_SIZE,
    make_applications,
    make_greenhouse_export,
    make_lever_export,
    make_workday_export,
    repeat_values,
)

SETTING_PREFIX = r"(?m)^# (?=[\w.]+(\"[^\n]*\")? = )"
LL144_FACTS = {
    "audit_date": "2026-01-15",
    "distribution_date": "2025-06-01",
    "auditor": "Example LLP",
    "population": "applicants",
    "data_source": "ATS",
    "data_explanation": "Synthetic rows.",
}


def generate_draft_config(directory, tables):
    paths = [directory / name for name in ("scores.csv", "candidates.csv")[: len(tables)]]
    for table, path in zip(tables, paths, strict=True):
        table.to_csv(path, index=False)
    write_config(directory / "audit.toml", "t", {path.stem: Source(path=path) for path in paths}, "utf-8")
    return (directory / "audit.toml").read_text()


def load_tenant(directory, text):
    [tenant] = build_config(tomllib.loads(text), directory).tenants
    return tenant


@pytest.mark.parametrize(
    ("make_export", "edited_keys"),
    [
        (make_workday_export, ["columns.badge", "badges"]),
        (make_greenhouse_export, ["columns.candidate_id", "filter."]),
        (make_lever_export, ["columns.badge", "badges", "columns.score"]),
    ],
)
def test_export_needs_at_most_three_edited_lines(tmp_path, make_export, edited_keys):
    text = generate_draft_config(tmp_path, make_export())
    assert not re.search("Rejected|Withdrawn|Alex", text)
    for key in edited_keys:
        text, edit_count = re.subn(rf"(?m)^# (?={re.escape(key)})", "", text)
        assert edit_count == 1, text
    settings = load_tenant(tmp_path, text).settings.model_dump(exclude_defaults=True)
    result = audit.evaluate(**settings, ll144=LL144_FACTS)
    assert (result.verdict, result.scope.jobs, result.scope.candidates) == ("adverse", 2, 3 * GROUP_SIZE)
    ratios = result.to_frame().query("sample == 'raw'").groupby("group").impact_ratio.min()
    assert ratios[["Hispanic", "White", "Black", "Female", "Male"]].tolist() == pytest.approx(
        [0.4, 1, 1, 1, 1]
    )
    assert list_hispanic_figures(result.ll144.model_dump()) >= {(GROUP_SIZE, 0.4)}
    html = result._repr_html_()
    assert "Columns of the scores table that were not used" in html


def list_hispanic_figures(value):
    """Return the size and impact ratio of each row of the NYC summary that mentions Hispanic candidates."""
    if isinstance(value, dict) and "people" in value and "impact_ratio" in value:
        return (
            {(value["people"], round(value["impact_ratio"] or 0, 3))} if "Hispanic" in str(value) else set()
        )
    children = value.values() if isinstance(value, dict) else value if isinstance(value, list | tuple) else ()
    return set().union(*map(list_hispanic_figures, children))


def make_random_tables(seed):
    rng, rows = random.Random(seed), make_applications(seed)[:240]
    optional_columns = {
        "Sex": rows.gender,
        "Q7": rows.gender,
        "Q8": rows.race,
        "Latino heritage?": rows.is_hispanic,
        "Department": rows.job,
        "Position": rows.job,
        "Fit %": rows.score,
        "Display Name": rows.name,
        "model_version": repeat_values(rows, "4.2", "4.2", "5.0"),
        "is_test": repeat_values(rows, *[False] * 10, True),
        "weight": 2,
        "Stage": repeat_values(rows, "Applied", "Rejected", "Hired"),
        "Step": repeat_values(rows, "Applied", "Interview", "Hired"),
        "Religion": repeat_values(rows, "A", "B"),
        "Age at hire": rows.index % 50 + 18,
    }
    columns = dict(rng.sample(sorted(optional_columns.items()), 8))
    scores = rows[["gender"]].assign(**{rng.choice(["candidate_id", "Person ID"]): rows.id}, **columns)
    scores[rng.choice(["badge", "Tier"])] = rows.is_selected.map({True: "Strong", False: "Weak"})
    candidates = rows[["id"]].assign(**{rng.choice(["Gender", "eeo.sex"]): rows.gender})
    return [scores, candidates][: rng.randint(1, 2)]


@pytest.mark.parametrize("seed", range(8))
def test_drafted_lines_work_when_uncommented(tmp_path, seed):
    text = generate_draft_config(tmp_path, make_random_tables(seed))
    for prefix in re.finditer(SETTING_PREFIX, text):
        load_tenant(tmp_path, text[: prefix.start()] + text[prefix.end() :])
    tenant = load_tenant(tmp_path, re.sub(SETTING_PREFIX, "", text))
    assert check_tenant(tenant, ignore_progress).errors == ()
    assert "Rejected" not in tenant.settings.stages
