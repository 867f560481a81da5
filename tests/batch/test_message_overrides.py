"""A user's message overrides apply to the sentences that the tasks add after the pipeline."""

import pytest

from tests.commands import read_json, run_cli, write_config
from tests.tenants import expand_counts

ROWS = expand_counts({"Female": (1500, 5000), "Male": (1500, 5000)})


@pytest.mark.slow
def test_overrides_apply_to_the_comparison_and_the_portfolio(tmp_path):
    messages_directory = tmp_path / "branding/messages"
    messages_directory.mkdir(parents=True)
    (messages_directory / "change.toml").write_text('summary.no_regression = "Custom comparison."')
    (messages_directory / "portfolio.toml").write_text('headline.pass = "in the custom portfolio."')
    config_path = write_config(tmp_path, {"a": ROWS, "b": ROWS}, '[report]\ntemplates = "branding"')
    for period in ("2026-01", "2026-02"):
        run_cli("run", config_path, "--period", period, "--format", "json", "--workers", 1, cwd=tmp_path)
    assert read_json(tmp_path / "out/a/2026-02/results.json")["change"]["summary"] == "Custom comparison."
    portfolio = read_json(tmp_path / "out/_portfolio/2026-02/results.json")
    assert portfolio["headline"].endswith("in the custom portfolio.")
