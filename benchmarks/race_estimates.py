"""How far each estimate of a race impact ratio falls from the truth, when nobody reported their race.

From the project's root: python -m benchmarks.race_estimates
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import pyarrow as pa

import audit
from audit.config.settings import Settings
from audit.demographics import census, lookup
from audit.demographics.assignment import assign_groups
from audit.demographics.groups import API, BLACK, CENSUS_RACES, HISPANIC, WHITE
from audit.demographics.tables import UNKNOWN_GROUP
from audit.errors import ValidationErrors
from audit.ingest.tables import CandidateAttributes
from sample_data.candidates import draw_candidates

CANDIDATE_COUNT = 100_000
SEEDS = range(5)
TRUE_RATIOS = (0.6, 0.8, 1.0)
WHITE_RATE = 0.4
COMPARED = (BLACK, HISPANIC, API)
INPUT_COLUMNS = ["first_name", "last_name", "zip"]
# Within one race, the rate multiplier runs from 0.8 to 1.2 with the White share of their ZIP or name.
MULTIPLIER_RANGE = 0.4


def compute_rate_multipliers(candidates: pd.DataFrame) -> dict[str, np.ndarray]:
    """Return each candidate's rate multiplier, for each scenario."""
    by_zip = _compute_white_share(census.load_zctas(), lookup.find_zcta_rows(pa.array(candidates["zip"])))
    by_name = _compute_white_share(
        census.load_first_names(), lookup.find_first_name_rows(pa.array(candidates["first_name"]))
    )
    return {
        "Race alone": np.ones(len(candidates)),
        "Race, and favors White ZIPs": 1 + MULTIPLIER_RANGE * (by_zip - 0.5),
        "Race, and favors other ZIPs": 1 - MULTIPLIER_RANGE * (by_zip - 0.5),
        "Race, and favors White first names": 1 + MULTIPLIER_RANGE * (by_name - 0.5),
    }


def _compute_white_share(table: census.CensusTable, rows: np.ndarray) -> np.ndarray:
    return table.race_counts[rows, CENSUS_RACES.index(WHITE)] / table.race_counts[rows].sum(axis=1)


def compute_estimate_errors(
    candidates: pd.DataFrame, multiplier: np.ndarray, ratio: float, random: np.random.RandomState
) -> pd.DataFrame:
    """Each estimate less the ratio that the same outcomes give with everyone's true race."""
    race = candidates["race"]
    # The multiplier averages 1 within each race, which leaves the true ratio as it is.
    probability = (
        WHITE_RATE
        * np.where(race == WHITE, 1, ratio)
        * multiplier
        / pd.Series(multiplier).groupby(race).transform("mean")
    )
    selected = random.rand(len(candidates)) < probability
    true_rates = selected.groupby(race).mean()

    result = audit.evaluate(
        candidates[INPUT_COLUMNS].assign(badge=np.where(selected, "yes", "no")),
        badges=["no", "yes"],
        infer=["race"],
    )
    raw = next(
        analysis for analysis in result.analyses if (analysis.attribute, analysis.sample) == ("race", "raw")
    )
    estimates = pd.DataFrame(1.0, index=CENSUS_RACES, columns=["Labels", "Weighted", "Regression"])
    for group in raw.groups:
        rate = group.rates["overall"]
        if group.group in (WHITE, *COMPARED) and group.group != raw.measures["overall"].reference:
            race_estimates = rate.race_estimates
            estimates.loc[group.group] = rate.impact_ratio, race_estimates.weighted, race_estimates.regression
    # The reference may be any group, so every ratio is restated against White.
    against_white = estimates / estimates.loc[WHITE]
    return against_white.sub(true_rates / true_rates[WHITE], axis=0).loc[list(COMPARED)]


def compute_label_coverage(candidates: pd.DataFrame) -> pd.DataFrame:
    """By true race, the share who get a label, and the share of those whose label is wrong."""
    columns = {name: pa.array(candidates[name].tolist()).dictionary_encode() for name in INPUT_COLUMNS}
    attributes = CandidateAttributes(len(candidates), np.arange(len(candidates), dtype=np.int32), columns)
    inferred = assign_groups(attributes, Settings(), ValidationErrors()).attributes
    shares = {}
    for attribute in ("gender", "race"):
        assignment = inferred[attribute]
        is_labeled = pd.Series(assignment.group_index != UNKNOWN_GROUP)
        is_wrong = candidates[attribute] != np.array(assignment.groups)[assignment.group_index]
        shares[f"Given a {attribute}"] = is_labeled.groupby(candidates["race"]).mean()
        shares[f"Of those, wrong {attribute}"] = is_wrong[is_labeled].groupby(candidates["race"]).mean()
    return pd.DataFrame(shares).loc[list(CENSUS_RACES)]


def format_markdown_table(header: list[str], rows: list[list[str]]) -> Iterator[str]:
    for cells in (header, ["---"] * len(header), *rows):
        yield f"| {' | '.join(cells)} |"


def main() -> None:
    samples, runs = [], {}
    for seed in SEEDS:
        random = np.random.RandomState(seed)
        samples.append(candidates := draw_candidates(CANDIDATE_COUNT, random))
        for case, multiplier in compute_rate_multipliers(candidates).items():
            for ratio in TRUE_RATIOS:
                runs.setdefault((case, ratio), []).append(
                    compute_estimate_errors(candidates, multiplier, ratio, random)
                )

    shares = compute_label_coverage(pd.concat(samples, ignore_index=True))
    rows = [[race, *(f"{share:.1%}" for share in row)] for race, row in shares.iterrows()]
    print(*format_markdown_table(["True race", *shares.columns], rows), sep="\n")

    print(
        f"\nEstimate less truth, for {' / '.join(COMPARED)} against White; the mean of {len(SEEDS)} runs.\n"
    )
    rows = []
    for (case, ratio), run_errors in runs.items():
        mean = sum(run_errors) / len(run_errors)
        cells = [" / ".join(f"{error:+z.2f}" for error in mean[method]) for method in mean]
        rows.append([case, f"{ratio:.1f}", *cells])
    print(*format_markdown_table(["The model uses", "True ratio", *mean.columns], rows), sep="\n")


if __name__ == "__main__":
    main()
