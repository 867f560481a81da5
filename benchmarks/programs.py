"""The programs that the benchmark times, each as its own process: programs.py NAME DIRECTORY."""

import sys
from pathlib import Path

TOP_K = 500


def _find_scores_file(directory: Path) -> Path:
    return next(directory.glob("scores.*"))


def run_polars_script(directory: Path) -> None:
    """The counts behind the replaced report's tables: no checks, deduplication, intervals or strata."""
    import tomllib

    import polars as pl

    top_k = tomllib.loads((directory / "audit.toml").read_text())["tenants"]["bench"]["top_k"]
    attributes = ("gender", "race")
    candidates = pl.read_parquet(directory / "candidates.parquet").with_columns(
        pl.col(attributes).cast(pl.Categorical)
    )
    sample_sizes = {name: candidates.group_by(name).len()["len"].min() for name in attributes}
    draw_order = pl.int_range(pl.len()).shuffle(seed=0)
    candidates = candidates.with_columns(
        **{f"is_drawn_{name}": draw_order.over(name) < size for name, size in sample_sizes.items()}
    )
    file = _find_scores_file(directory)
    counts = (
        (pl.scan_csv if file.suffix == ".csv" else pl.scan_parquet)(file)
        .with_columns(is_shortlisted=pl.col("score").rank("ordinal", descending=True).over("job_id") <= top_k)
        .join(candidates.lazy(), on="candidate_id")
        .group_by(*candidates.columns[1:], "is_shortlisted", "badge")
        .len()
    )
    print(counts.collect())


def run_pandas_script(directory: Path, fairlearn: bool = False) -> None:
    """The replaced report's tables, as an analyst would get them: no checks, intervals or report."""
    import pandas as pd
    from scipy.stats.contingency import association

    file = _find_scores_file(directory)
    rows = (pd.read_csv if file.suffix == ".csv" else pd.read_parquet)(file)
    candidates = pd.read_parquet(directory / "candidates.parquet")
    for name in ("gender", "race"):
        sample = candidates.groupby(name).sample(candidates.groupby(name).size().min(), random_state=0)
        candidates[f"drawn_{name}"] = candidates.candidate_id.isin(sample.candidate_id)
    ranked = rows.merge(candidates).sort_values(["job_id", "score"], ascending=[True, False])
    for name in ("gender", "race"):
        for pool in (ranked, ranked[ranked[f"drawn_{name}"]]):
            shortlist = pool.groupby("job_id").head(TOP_K)
            badges = pd.crosstab(shortlist[name], shortlist.badge)
            fairness = shortlist[name].value_counts(normalize=True) / pool[name].value_counts(normalize=True)
            if fairlearn:
                from fairlearn.metrics import demographic_parity_ratio

                selected = shortlist.badge != "COLD"
                lowest = demographic_parity_ratio(selected, selected, sensitive_features=shortlist[name])
            else:
                selection = badges.drop(columns="COLD", errors="ignore").sum(axis=1) / badges.sum(axis=1)
                lowest = selection.min() / selection.max()
            print(name, association(badges), lowest, fairness.to_dict())


def run_fairlearn_script(directory: Path) -> None:
    run_pandas_script(directory, fairlearn=True)


def run_weasyprint(directory: Path) -> None:
    """Import the libraries that an audit needs, and turn its finished pages into PDF."""
    from importlib import import_module

    libraries = "click rich.console pydantic pandas pyarrow.compute scipy.stats jinja2"
    for library in f"{libraries} statsmodels.stats.proportion weasyprint".split():
        import_module(library)
    for page in directory.glob("*.html"):
        sys.modules["weasyprint"].HTML(page).write_pdf(pdf_variant="pdf/ua-1")


def run_surgeo(directory: Path) -> None:
    import pandas as pd
    import surgeo

    candidates = pd.read_parquet(directory / "candidates.parquet")
    print(
        len(
            surgeo.BIFSGModel().get_probabilities(candidates.first_name, candidates.last_name, candidates.zip)
        )
    )


def infer_groups(directory: Path) -> None:
    import numpy as np
    from pyarrow import parquet

    from audit.config.settings import Settings
    from audit.demographics.assignment import assign_groups
    from audit.errors import ValidationErrors
    from audit.ingest.tables import CandidateAttributes

    candidates = parquet.read_table(
        directory / "candidates.parquet", columns=["first_name", "last_name", "zip"]
    )
    columns = {
        name: candidates[name].combine_chunks().dictionary_encode() for name in candidates.column_names
    }
    attributes = CandidateAttributes(len(candidates), np.arange(len(candidates), dtype=np.int32), columns)
    print(assign_groups(attributes, Settings(), ValidationErrors()).attributes["race"].candidate_counts)


def evaluate_files(directory: Path, frames: bool = False) -> None:
    import audit
    from audit.config.loader import load_config

    tables = [_find_scores_file(directory), directory / "candidates.parquet"]
    if frames:
        import pandas as pd

        tables = [pd.read_parquet(table) for table in tables]
    top_k = load_config(directory / "audit.toml").tenants[0].settings.top_k
    print(audit.evaluate(*tables, top_k=top_k).verdict)


def evaluate_frames(directory: Path) -> None:
    evaluate_files(directory, frames=True)


if __name__ == "__main__":
    globals()[sys.argv[1]](Path(sys.argv[2]))
