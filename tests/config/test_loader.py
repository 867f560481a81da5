import datetime
import re

import pytest

from audit.config import periods
from audit.config.base import parse_settings
from audit.config.loader import load_config
from audit.config.settings import Settings
from audit.errors import ConfigError


def load_text(tmp_path, text, encoding="utf-8"):
    (tmp_path / "audit.toml").write_text(text, encoding)
    return load_config(tmp_path / "audit.toml")


def test_defaults_are_merged_and_paths_are_relative_to_the_config(tmp_path):
    text = """
        [defaults]
        top_k = 50
        columns = { job_id = "Req", score = "Fit" }
        [tenants.a]
        scores = "data/a.csv"
        candidates = "memory://people.csv"
        columns = { score = "Match" }
        badges = [0, 1]
    """
    [tenant] = load_text(tmp_path, text, "utf-8-sig").tenants
    settings = tenant.settings
    assert (settings.top_k, settings.columns, settings.badges) == (
        50,
        {"job_id": "Req", "score": "Match"},
        ("0", "1"),
    )
    assert (settings.scores.path, settings.candidates.path) == (
        str(tmp_path / "data/a.csv"),
        "memory://people.csv",
    )


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("topk = 5", "tenants.a: unknown key 'topk'. Did you mean 'top_k'?"),
        ('columns = { jobid = "J" }', "Did you mean 'job_id'?"),
        ("[reprot]", "Did you mean 'report'?"),
        ('[report]\norganization = "x"', "Did you mean 'organisation'?"),
        ('[report]\nlogo = "nowhere.png"', "report.logo"),
        ('[report]\naccent = "blue"', "expected a color such as"),
        ('probe = { resumes = "r.csv", scorer = "model.py:score" }', "expected module:function"),
        ('features = [" "]', "must not be blank"),
        ("top_k = 0", "tenants.a.top_k"),
        ('pool = "all"', "'scored', 'candidates' or 'unknown'"),
        ('positive = ["COLD"]', "'badges' runs from worst to best"),
        ('positive = ["TEPID"]', "not one of 'badges'"),
        ('badges = ["hot", "HOT"]', "twice"),
        ("thresholds = { HOT = 0.8 }", "one entry for each of: WARM, HOT"),
        ("thresholds = { WARM = 0.9, HOT = 0.8 }", "stricter"),
        ("bands = { age = [50, 40] }", "ascending order"),
        ('attributes = ["zip"]', "cannot be an attribute"),
        ('window = "last_month"', "previous_month"),
        ("window = { from = 2026-02-01, to = 2026-01-01 }", "later than"),
        ('candidates = { query = "select 1" }', "url_env"),
        ('candidates = "C:\\data\\people.csv"', "forward slashes"),
        ("[tenants.b]", "tenants.b.scores: is required"),
    ],
)
def test_invalid_key_error_names_the_key(tmp_path, line, message):
    with pytest.raises(ConfigError, match=re.escape(message)):
        load_text(tmp_path, f'[tenants.a]\nscores = "a.csv"\n{line}')


def test_scalars_are_coerced_to_lists_and_strings(tmp_path):
    text = '[report]\nmodel = 4.2\n[tenants.a]\nscores = "a"\n'
    text += 'positive = "HOT"\nattributes = "age"\ninfer = false'
    config = load_text(tmp_path, text)
    settings = config.tenants[0].settings
    assert (config.report.model, settings.positive, settings.attributes, settings.infer) == (
        "4.2",
        ("HOT",),
        ("age",),
        (),
    )


def test_unlisted_tenants_use_the_default_ll144_settings(tmp_path):
    ll144_keys = 'audit_date = 2026-01-01\ndistribution_date = 2026-01-01\npopulation = "applicants"\n'
    ll144_keys += 'data_source = "x"\ndata_explanation = "x"\n'
    defaults = f'[defaults]\nscores = "all.csv"\n[defaults.ll144]\n{ll144_keys}'
    assert load_text(tmp_path, f'{defaults}auditor = "A"\n[tenants.a]').export.ll144.auditor == "A"
    assert (
        "auditor: is required"
        in load_text(tmp_path, f'{defaults}[tenants.a.ll144]\nauditor = "A"').unlisted_tenant_error
    )


def test_redacted_settings_omit_urls_and_round_trip():
    keys = {
        "window": "previous_month",
        "thresholds": {"WARM": 1, "HOT": 2},
        "sign_off": {"reviewer": "A. Example"},
    }
    dumped = parse_settings(
        Settings, keys | {"scores": "s3://key:secret@bucket/a.csv", "baseline": "/secret/a.json"}
    ).dump_redacted()
    assert "secret" not in str(dumped)
    assert parse_settings(Settings, dumped | {"scores": None}) == parse_settings(Settings, keys)


@pytest.mark.parametrize(
    ("today", "months", "first", "last", "name"),
    [
        ("2027-01-02", 1, "2026-12-01", "2026-12-31", "2026-12"),
        ("2028-03-31", 1, "2028-02-01", "2028-02-29", "2028-02"),
        ("2027-01-01", 3, "2026-10-01", "2026-12-31", "2026-Q4"),
        ("2027-06-30", 3, "2027-01-01", "2027-03-31", "2027-Q1"),
    ],
)
def test_previous_periods(today, months, first, last, name):
    bounds = periods.get_previous_period(months, datetime.date.fromisoformat(today))
    assert (*map(str, bounds), periods.format_period_name(*bounds)) == (first, last, name)
    assert periods.parse_period_end(name) == bounds[1]


@pytest.mark.parametrize("name", ["launch", "2026-13", "2026-02-30", "v2"])
def test_non_date_period_name_has_no_end_date(name):
    assert periods.parse_period_end(name) is None
