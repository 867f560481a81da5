"""Tenants of one config that read the same table."""

from contextlib import closing

import pandas as pd

from audit.batch.check_task import check_tenant
from audit.batch.discovery import find_tenants
from audit.batch.local import LocalExecutor
from audit.config.loader import build_config
from audit.progress import ignore_progress


def check_tenants(document, directory):
    with closing(LocalExecutor(1, lambda *_: None)) as executor:
        tenants = find_tenants(build_config(document, directory), executor)
        return [check_tenant(tenant, ignore_progress) for tenant in tenants]


def make_rows():
    companies = ["Acme"] * 20 + ["Globex"] * 40
    return pd.DataFrame({"candidate_id": range(60), "Company": companies, "gender": ["F", "M"] * 30})


def test_shared_candidates_table_omits_other_tenants_from_the_ledger(tmp_path):
    make_rows().to_csv(tmp_path / "people.csv", index=False)
    for name, rows in make_rows().groupby("Company"):
        rows[["candidate_id"]].assign(badge="HOT").to_csv(tmp_path / f"{name}.csv", index=False)
    tenants = {name: {"scores": f"{name}.csv", "candidates": "people.csv"} for name in ("Acme", "Globex")}
    reports = check_tenants({"tenants": tenants}, tmp_path)
    assert [report.reconciliation.candidates.rows_read for report in reports] == [20, 40]
    assert all(report.inputs[1].size_bytes is None and not report.errors for report in reports)


def test_two_tenants_on_one_source_need_a_split(tmp_path):
    make_rows().assign(badge="HOT").to_csv(tmp_path / "all.csv", index=False)
    tenants = {"a": {"scores": "all.csv"}, "b": {"scores": "all.csv", "filter": {"Company": "Globex"}}}
    unsplit, split = check_tenants({"tenants": tenants}, tmp_path)
    assert "several customers" in unsplit.errors[0]
    assert (split.errors, split.reconciliation.scores.rows_read) == ((), 40)


def test_tenant_ignore_adds_to_the_default(tmp_path):
    document = {"defaults": {"ignore": "x"}, "tenants": {"a": {"scores": "a.csv", "ignore": ["y"]}}}
    assert build_config(document, tmp_path).tenants[0].settings.ignore == ("x", "y")
