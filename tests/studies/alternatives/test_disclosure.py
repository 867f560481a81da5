"""No combination of the counts of the alternatives report and the main report covers one to four people."""

import numpy as np
import pytest

from audit.privacy.registry import NO_SET, SetRegistry
from audit.studies.alternatives import search
from audit.studies.alternatives.scored_dataset import DataSplit
from tests.privacy.disclosure import list_published_sets, record_calls, search_for_leak
from tests.studies.alternatives.synthetic_tenant import make_applications, run_search

SETTINGS = {"top_k": 100, "alternatives": {"attribute": "gender", "features": ["test"]}}


def make_table(seed):
    """Return one row for each candidate. A few have no gender, no race or a rare gender."""
    rng = np.random.default_rng(seed)
    table = make_applications(seed, candidate_count=400).iloc[::2].reset_index(drop=True)
    for column, value in (("gender", None), ("race", None), ("gender", "Non-binary")):
        table.loc[rng.choice(len(table), rng.integers(0, 9), replace=False), column] = value
    return table


def list_search_sets(table):
    """Return the result, and the mask of `table` that each count of the search covers, after checking it."""
    calls = []
    with record_calls(search, "protect_splits", calls):
        result, _ = run_search(table, **SETTINGS)
    [(_, splits)] = calls
    rows = splits.rows.take_rows(np.argsort(splits.rows.candidate_index))
    is_positive, masks = (table.badge != "COLD").to_numpy(), []
    ratios = [("gender", result.search.current.gaps["overall"])] + [
        (effect.attribute, effect.before)
        for option in result.search.options
        for effect in option.side_effects
        if effect.rate == "overall"
    ]
    for attribute, ratio in ratios:
        assignment = splits.assignments[attribute]
        for group in ratio.groups:
            is_member = assignment.group_index == assignment.groups.index(group.group)
            masks.append(mask := is_member & (rows.split == DataSplit.TEST))
            assert (is_positive[mask].sum(), mask.sum()) == (group.successes, group.trials)
    gender = splits.assignments["gender"]
    for group in result.scorers[0].validation.gaps["overall"].groups:
        is_member = gender.group_index == gender.groups.index(group.group)
        masks.append(mask := is_member & (rows.split == DataSplit.VALIDATION))
        assert mask.sum() == group.trials
    for name, size in result.search.splits.items():
        masks.append(mask := (rows.split == DataSplit[name.upper()]) & ~np.isnan(rows.outcome))
        assert (table.outcome[mask].sum(), mask.sum()) == (size.good_outcomes, size.outcomes)
    return result, masks


@pytest.mark.parametrize("seed", range(5))
def test_no_combination_of_both_reports_covers_under_five_people(fast_training, seed):
    table = make_table(seed)
    calls = []
    with record_calls(SetRegistry, "register_table", calls):
        main_result, main_masks = list_published_sets(table, **SETTINGS)
    # The tables of the outcome study are those in which only candidates with an outcome have a group.
    for (_, group_index, *_), is_omitted in calls:
        if (group_index[table.outcome.isna()] == NO_SET).all():
            masks = [(group_index == index) & ~is_omitted for index in range(group_index.max() + 1)]
            main_masks += [mask for mask in masks if mask.sum() >= 5]
    result, search_masks = list_search_sets(table)
    assert not search_for_leak(main_masks + search_masks, table.candidate_id)
    for sweep in (sweep for sweep in result.cutoffs if sweep.kind == "threshold"):
        main_groups = {group.group: group for group in main_result.analysis(sweep.attribute).groups}
        for group in sweep.current.gap.groups:
            main_rate = main_groups[group.group].rates["overall"]
            assert (group.successes, group.trials) == (main_rate.successes, main_rate.trials)


@pytest.mark.slow
@pytest.mark.parametrize("column", ["job_id", "job_category", "scored_at"])
def test_a_stratum_that_nearly_equals_the_test_split_cannot_be_subtracted_from_it(fast_training, column):
    table = make_applications(0, candidate_count=600).iloc[::2].reset_index(drop=True)
    calls = []
    with record_calls(search, "protect_splits", calls):
        run_search(table, **SETTINGS)
    rows = calls[0][1].rows
    is_in_stratum = np.isin(table.index, rows.candidate_index[rows.split == DataSplit.TEST][2:])
    table[column] = np.where(is_in_stratum, "2026-01-15", "2026-02-15")
    if column == "job_category":
        table["job_id"] = table.job_category + (table.index % 40).astype(str)
    _, main_masks = list_published_sets(table, **SETTINGS)
    result, search_masks = list_search_sets(table)
    assert result.search.splits["test"].candidates > 0.8 * is_in_stratum.sum()
    assert not search_for_leak(main_masks + search_masks, table.candidate_id)
