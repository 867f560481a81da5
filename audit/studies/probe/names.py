"""Draws the probe's names from the Census tables."""

from functools import cache
from itertools import product

import numpy as np

from audit.arrays import FloatArray
from audit.demographics import census
from audit.demographics.groups import API, BLACK, CENSUS_RACES, FEMALE, HISPANIC, MALE, WHITE
from audit.scoring.identity import Identity
from audit.stats.hashing import derive_keys

# The reference comes first. The tables have too few distinctive names for the other races.
GENDERS = (MALE, FEMALE)
RACES = (WHITE, BLACK, HISPANIC, API)
CELLS = tuple(product(GENDERS, RACES))

MIN_RACE_SHARE = 0.7
MIN_SEX_SHARE = 0.9
MIN_BEARER_COUNT = 1000


def draw_identities(names_per_group: int, seed: int) -> list[Identity]:
    """Return `names_per_group` identities for each of CELLS, in that order.

    No first name or surname occurs twice, so that each identity is an independent cluster.
    """
    identities = []
    for gender, race in CELLS:
        first_names = _draw_names(race, gender, names_per_group, seed)
        surnames = _draw_names(race, None, 2 * names_per_group, seed)[GENDERS.index(gender) :: 2]
        identities += [Identity(*names, gender) for names in zip(first_names, surnames, strict=True)]
    return identities


def _draw_names(race: str, gender: str | None, count: int, seed: int) -> list[str]:
    """Sample without replacement, in proportion to the bearers of `race`. The order is random."""
    names, bearer_counts = _list_eligible_names(race, gender)
    keys, purpose = np.arange(len(names), dtype=np.uint64), f"probe {race} {gender or 'family'} names"
    uniform = (derive_keys(keys, seed, purpose) + 0.5) / 2.0**64
    keys = keys[np.argsort(-np.log(uniform) / bearer_counts, kind="stable")[:count]]
    return [names[key] for key in keys[np.argsort(derive_keys(keys, seed, f"{purpose} order"))]]


@cache
def _list_eligible_names(race: str, gender: str | None) -> tuple[list[str], FloatArray]:
    """Return the first names of `gender` or, if it is None, the surnames, with their bearers of `race`."""
    table = census.load_first_names() if gender else census.load_surnames()
    totals, bearer_counts = table.race_counts.sum(axis=1), table.race_counts[:, CENSUS_RACES.index(race)]
    is_eligible = (bearer_counts >= MIN_RACE_SHARE * totals) & (totals >= MIN_BEARER_COUNT)
    if gender:
        sex_counts = census.load_first_names().sex_counts
        is_eligible &= sex_counts[:, (FEMALE, MALE).index(gender)] >= MIN_SEX_SHARE * sex_counts.sum(axis=1)
    is_eligible[table.all_other_index] = False
    return list(map(_capitalize_name, table.keys.filter(is_eligible).to_pylist())), bearer_counts[is_eligible]


def _capitalize_name(name: str) -> str:
    return f"Mc{name[2:].title()}" if name.startswith("MC") else name.title()
