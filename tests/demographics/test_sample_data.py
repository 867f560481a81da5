"""The sample tenants and their generator."""

import tomllib
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

import audit
from audit.demographics import census, lookup
from sample_data.candidates import RACE_PROPORTIONS, draw_candidates
from sample_data.generate import write_samples

ROOT = Path(__file__).parents[2]


def audit_sample(tenant, config="demo.toml"):
    config_data = tomllib.loads((ROOT / "configs" / config).read_text(encoding="utf-8"))
    settings = {**config_data.get("defaults", {}), **config_data["tenants"][tenant]}
    settings.pop("probe", None)  # only the `probe` command reads it
    tables = [ROOT / "configs" / settings.pop(table) for table in ("scores", "candidates")]
    return audit.evaluate(*tables, **settings)


def test_generator_reproduces_committed_files(tmp_path):
    write_samples(tmp_path)
    relative_paths = sorted(path.relative_to(tmp_path) for path in tmp_path.glob("*/*.csv"))
    assert len(relative_paths) == 7
    for path in relative_paths:
        assert (tmp_path / path).read_bytes() == (ROOT / "sample_data" / path).read_bytes(), path


def test_drawn_candidates_match_race_proportions_and_census_tables():
    population = draw_candidates(40_000, np.random.RandomState(0))
    assert population["race"].value_counts(normalize=True).to_dict() == pytest.approx(
        RACE_PROPORTIONS, abs=0.01
    )
    table = census.load_first_names()
    is_unlisted = lookup.find_first_name_rows(pa.array(population["first_name"])) == table.all_other_index
    expected = table.race_counts[table.all_other_index, 1] / table.race_counts[:, 1].sum()
    assert is_unlisted[population["race"] == "Black"].mean() == pytest.approx(expected, abs=0.015)


@pytest.mark.parametrize(
    ("config", "tenant", "verdict"),
    [
        ("demo.toml", "fair", "pass"),
        ("demo.toml", "small", "inconclusive"),
        ("minimal.toml", "example", "pass"),
    ],
)
def test_sample_tenants_have_expected_verdicts(config, tenant, verdict):
    assert audit_sample(tenant, config).verdict == verdict


def test_biased_sample_is_adverse_despite_parity_within_shortlist():
    result = audit_sample("biased")
    gender = next(
        analysis for analysis in result.analyses if (analysis.attribute, analysis.sample) == ("gender", "raw")
    )
    female_rates = next(group.rates for group in gender.groups if group.group == "Female")
    assert result.verdict == gender.verdict == "adverse"
    assert female_rates["selection"].impact_ratio > 0.9
    assert gender.cramers_v < 0.06
    assert female_rates["shortlist"].impact_ratio < 0.7


def test_biased_sample_populates_every_study():
    result = audit_sample("biased")
    assert result.cutoffs and result.outcomes
    gender = result.funnel.attributes[0]
    adverse = [
        (step.stage, rate.group)
        for step in gender.steps
        for rate in step.pass_through
        if rate.status == "adverse"
    ]
    assert adverse == [("Work sample", "Female")]
    assert [screen.name for screen in gender.screens if screen.groups] == ["Shortlist", "Badge", "certified"]
    assert result.funnel.parity.overall.theta > 0 and result.funnel.parity.overall.replay is None
    assert "no interview score" in result.funnel.parity.replay_reason
