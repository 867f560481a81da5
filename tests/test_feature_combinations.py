"""Audits of random combinations of input features: correct counts, and independence of the input's form."""

import pandas as pd
import pytest

import audit
from tests.random_tenants import RandomTenant

FILE_FORMATS = ("csv", "parquet", "jsonl")


def write_shuffled_table(table, path):
    table = table.sample(frac=1, random_state=0)
    if path.suffix == ".csv":
        table.to_csv(path, index=False)
    elif path.suffix == ".jsonl":
        table.to_json(path, orient="records", lines=True)
    else:
        categorical_types = dict.fromkeys(table.select_dtypes("str"), "category")
        table.astype(categorical_types).to_parquet(path, index=False, row_group_size=len(table) // 3 + 1)
    return path


def compute_row_counts(tenant):
    """Return what each audited row adds to each count. Ties leave a range for the shortlist."""
    rows = tenant.truth[tenant.truth["is_audited"]]
    weights, top_k = rows["weight"], tenant.settings["top_k"]
    counts = rows.assign(
        overall=weights * rows["badge"].isin(["WARM", "HOT"]), top_badge=weights * (rows["badge"] == "HOT")
    )
    if tenant.model_columns == ["badge"]:
        shortlisted = weights * rows["badge"].notna()
        return counts.assign(min_shortlisted=shortlisted, max_shortlisted=shortlisted)
    sort_key = rows["rank"] if "rank" in tenant.model_columns else -rows["score"]
    tie_sizes = weights.groupby([rows["job_id"], sort_key]).sum()
    last_ranks = tie_sizes.groupby("job_id").cumsum()
    index = pd.MultiIndex.from_arrays([rows["job_id"], sort_key])
    return counts.assign(
        min_shortlisted=weights * (last_ranks.reindex(index).to_numpy() <= top_k),
        max_shortlisted=weights * ((last_ranks - tie_sizes).reindex(index).to_numpy() < top_k),
    )


def assert_group_counts(tenant, analysis):
    rows_by_group = dict(list(compute_row_counts(tenant).groupby(analysis.attribute)))
    assert {group.group for group in analysis.groups} == set(rows_by_group)
    for group in analysis.groups:
        rows = rows_by_group[group.group]
        assert group.candidates == rows.drop_duplicates("candidate_id")["weight"].sum()
        assert group.withheld == (group.candidates < 5)
        if group.withheld:
            continue
        assert rows["min_shortlisted"].sum() <= group.shortlisted <= rows["max_shortlisted"].sum()
        if tenant.settings["pool"] == "scored":
            assert group.pool == rows["weight"].sum()
            for name in ("overall", "top_badge") if tenant.model_columns != ["rank"] else ():
                assert group.rates[name].successes == rows[name].sum()


@pytest.mark.parametrize(
    ("seed", "candidate_counts"),
    [
        *((seed, (3, 30, 200, 400)) for seed in range(16)),
        *(pytest.param(seed, (8, 100, 1000, 5000), marks=pytest.mark.slow) for seed in range(16, 70)),
    ],
)
def test_counts_match_recomputation_in_any_order_format_and_batch_size(
    seed, candidate_counts, tmp_path, monkeypatch
):
    tenant = RandomTenant(seed, candidate_counts)
    result = audit.evaluate(*tenant.tables, **tenant.settings)
    for analysis in filter(None, map(result.analysis, tenant.attributes)):
        if not analysis.withheld_labels and not analysis.origins.inferred:
            assert_group_counts(tenant, analysis)
    assert result.scope.rows == compute_row_counts(tenant)["weight"].sum()

    paths = [
        write_shuffled_table(table, tmp_path / f"{index}.{FILE_FORMATS[(seed + index) % len(FILE_FORMATS)]}")
        for index, table in enumerate(tenant.tables)
    ]
    for module in ("ingest.source", "aggregation.row_table"):
        monkeypatch.setattr(f"audit.{module}.BATCH_ROWS", len(tenant.truth) // 4 + 2)
    file_result = audit.evaluate(*paths, **tenant.settings)
    assert file_result.model_dump(exclude={"provenance"}) == result.model_dump(exclude={"provenance"})
