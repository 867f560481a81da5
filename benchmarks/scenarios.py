"""Biased and fair models, each with the verdict rates that it must get."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

import audit
from benchmarks.simulated_tenants import DECLINED, US_RACE_SHARES, SimulatedTenant

type Rng = np.random.Generator
type RateBounds = dict[str, tuple[float, float]]

FEMALE, MALE, BLACK = "gender == 'Female'", "gender == 'Male'", "race == 'Black'"
THREE_RACES = {"White": 0.65, "Hispanic": 0.2, "Black": 0.15}
draw = SimulatedTenant.draw


@dataclass(frozen=True)
class Scenario:
    """`bounds` maps a verdict, or "error" for a refused table, to its lowest and highest allowed rate."""

    description: str
    simulate: Callable[[Rng], SimulatedTenant]
    bounds: RateBounds
    settings: dict[str, Any] = field(default_factory=dict)

    def compute_verdict(self, seed: int) -> str:
        rows = self.simulate(np.random.default_rng([seed, *self.description.encode()])).to_frame()
        try:
            return audit.evaluate(rows, **self.settings).verdict
        except audit.AuditError:
            return "error"


def simulate_us_tenant(
    rng: Rng, candidate_count: int, ratio: float = 1, group: str = BLACK
) -> SimulatedTenant:
    """Jobs of about 100, the US race mix, and a quarter who decline both questions."""
    tenant = draw(rng, candidate_count, max(candidate_count // 100, 1), US_RACE_SHARES, job_deviation=0.4)
    tenant = tenant.apply_penalty(group, ratio).assign_badges().add_random_share()
    return tenant.set_value("random_share < 0.25", DECLINED, "gender", "race")


def simulate_truncated_export(rng: Rng, limit: int) -> SimulatedTenant:
    tenant = draw(rng, 20_000, 200).apply_penalty(FEMALE, 0.6).assign_badges()
    return tenant.add_ranks(name="position").filter_rows(f"position <= {limit}")


def simulate_decliners(rng: Rng, group: str, ratio: float) -> SimulatedTenant:
    """Half of `group` and 15% of the others decline. The decliners of `group` are selected at `ratio`."""
    tenant = draw(rng, 20_000, 100, THREE_RACES).add_random_share()
    tenant = tenant.apply_penalty(f"{group} and random_share < 0.5", ratio).assign_badges()
    return tenant.set_value(f"random_share < 0.15 or ({group} and random_share < 0.5)", DECLINED, "race")


def simulate_opposite_gaps(tenant: SimulatedTenant, condition: str, ratio: float = 0.5) -> SimulatedTenant:
    """Penalize women where `condition` holds, and men elsewhere."""
    return tenant.apply_penalty(f"({FEMALE}) == ({condition})", ratio).assign_badges()


def simulate_opposite_top_badges(rng: Rng) -> SimulatedTenant:
    tenant = draw(rng, 20_000, 300).assign_badges(0.4, 0.2).add_random_share().drop_columns("score")
    condition = f"badge == 'HOT' and random_share < 0.7 and ({FEMALE}) == (job_id % 2 == 0)"
    return tenant.set_value(condition, "WARM", "badge")


def simulate_dominant_job(rng: Rng) -> SimulatedTenant:
    tenant = draw(rng, 20_000, 160).add_random_share().set_value("random_share < 0.8", -1, "job_id")
    return tenant.apply_penalty(f"{FEMALE} and job_id >= 0", 0.5).assign_badges().drop_columns("score")


def simulate_ranking_gap(rng: Rng, job_count: int, shift: float = -0.18) -> SimulatedTenant:
    return draw(rng, 10_000, job_count).shift_scores(FEMALE, shift).assign_badges(0.75, 0.45)


def simulate_drift(rng: Rng, days: str, ratio: float, job_count: int = 100) -> SimulatedTenant:
    return (
        draw(rng, 20_000, job_count).add_dates().apply_penalty(f"{FEMALE} and {days}", ratio).assign_badges()
    )


def simulate_biased_tie_break(rng: Rng) -> SimulatedTenant:
    tenant = draw(rng, 10_000, 100).assign_badges().add_random_share()
    tenant = tenant.assign_columns(score=lambda rows: np.floor(rows.score.clip(-1.5, 1.4) + 0.5))
    position = tenant.rows.eval(f"score + 0.5 * random_share + 0.4 * ({MALE})")
    return tenant.assign_columns(position=position).add_ranks("position")


def simulate_small_group_gap(rng: Rng, candidate_count: int, share: float, ratio: float) -> SimulatedTenant:
    races = {"White": 0.75 - share, "Hispanic": 0.25, "Black": share}
    return draw(rng, candidate_count, 40, races).apply_penalty(BLACK, ratio).assign_badges()


def simulate_two_small_groups(rng: Rng) -> SimulatedTenant:
    races = {"White": 0.7, "Hispanic": 0.27, "Black": 0.015, "Native American": 0.015}
    return (
        draw(rng, 4000, 40, races).apply_penalty("race in ('Black', 'Native American')", 0.5).assign_badges()
    )


def simulate_gap_at_the_very_top(rng: Rng) -> SimulatedTenant:
    tenant = draw(rng, 20_000, 100).assign_badges().add_random_share()
    return tenant.set_value(f"{FEMALE} and score > 1.8 and random_share < 0.6", 1.4, "score")


def simulate_rare_top_badge_gap(rng: Rng) -> SimulatedTenant:
    tenant = draw(rng, 2000, 20).assign_badges(0.3, 0.02).add_random_share().drop_columns("score")
    return tenant.set_value(f"badge == 'HOT' and {FEMALE} and random_share > 0.3", "WARM", "badge")


def simulate_middle_badge_gap(rng: Rng, job_count: int) -> SimulatedTenant:
    tenant = (
        draw(rng, 10_000, job_count).assign_badges(0.6, 0.3, 0.05, names=tuple("DCBA")).add_random_share()
    )
    return tenant.set_value(f"badge == 'B' and {FEMALE} and random_share < 0.4", "C", "badge")


def simulate_intersection_gap(rng: Rng) -> SimulatedTenant:
    tenant = draw(rng, 10_000, 100, THREE_RACES).apply_penalty(f"{BLACK} and {FEMALE}", 0.72)
    return tenant.apply_penalty(f"{BLACK} and {MALE}", 1.1).assign_badges()


def simulate_unscored_group(rng: Rng) -> SimulatedTenant:
    tenant = draw(rng, 5000, 50).assign_badges().add_random_share()
    return tenant.set_value(f"{FEMALE} and random_share < 0.3", None, "score", "badge")


def simulate_application_ids(rng: Rng) -> SimulatedTenant:
    """Each application has its own id, so only the name and the ZIP link a person's rows."""
    tenant = draw(rng, 2000, 200, THREE_RACES, mean_applications=8).assign_badges()
    return assign_application_ids(tenant)


def simulate_reapplications(rng: Rng) -> SimulatedTenant:
    """People apply to the same job three times on average, and get the same score each time."""
    tenant = draw(rng, 2000, 12, THREE_RACES).assign_badges()
    row_index = np.repeat(np.arange(2000), rng.geometric(1 / 3, 2000))
    return assign_application_ids(replace(tenant, rows=tenant.rows.take(row_index)))


def simulate_email_links(rng: Rng) -> SimulatedTenant:
    tenant = draw(rng, 2000, 200, THREE_RACES, mean_applications=8).assign_badges()
    emails = tenant.rows.candidate_id.map("user{}@example.org".format)
    return tenant.assign_columns(email=emails, candidate_id=np.arange(len(emails)))


def simulate_bulk_applicants(rng: Rng) -> SimulatedTenant:
    """Application counts follow a power law. All of a person's rows have one date and one score."""
    tenant = draw(rng, 4000, 1, US_RACE_SHARES).add_dates().assign_badges()
    counts = rng.zipf(1.9, 4000).clip(max=250)
    job_id = np.concatenate([rng.permutation(300)[:count] for count in counts])
    tenant = replace(tenant, rows=tenant.rows.take(np.repeat(np.arange(4000), counts)))
    return tenant.assign_columns(job_id=job_id)


def simulate_decliners_in_hard_jobs(rng: Rng) -> SimulatedTenant:
    tenant = draw(rng, 20_000, 100).shift_scores("job_id < 25", -0.6).assign_badges().add_random_share()
    return tenant.set_value("random_share < 0.1 + 0.4 * (job_id < 25)", DECLINED, "gender")


def demote_within_badges(tenant: SimulatedTenant, condition: str) -> SimulatedTenant:
    """Rank the matching rows last among those with the same badge."""
    badge_index = tenant.rows.badge.map({"COLD": 0, "WARM": 1, "HOT": 2})
    score = 2 * badge_index + tenant.rng.random(len(badge_index)) - tenant.rows.eval(condition)
    return tenant.assign_columns(score=score)


def simulate_demoted_decliners(rng: Rng) -> SimulatedTenant:
    tenant, condition = draw(rng, 20_000, 200).assign_badges().add_random_share(), "random_share < 0.5"
    tenant = demote_within_badges(tenant, f"{FEMALE} and {condition}")
    return tenant.set_value(f"random_share < 0.1 or ({FEMALE} and {condition})", DECLINED, "gender")


def simulate_gap_in_blank_stratum(rng: Rng, column: str) -> SimulatedTenant:
    """Women are at 0.4 in an eighth of the jobs, where `column` is blank."""
    tenant = draw(rng, 20_000, 4000).add_dates().assign_columns(job_category=lambda rows: rows.job_id % 7)
    tenant = tenant.apply_penalty(f"{FEMALE} and job_id < 500", 0.4).assign_badges()
    return tenant.set_value("job_id < 500", None, column)


def simulate_rescoring(rng: Rng, first_ratio: float) -> SimulatedTenant:
    """Everyone is scored with women at `first_ratio`, and two months later without a gap."""
    tenant = draw(rng, 10_000, 100)
    first = tenant.shift_scores("job_id >= 0", 0.01).apply_penalty(FEMALE, first_ratio)
    periods = {"2026-02-02": first, "2026-04-02": tenant}
    tables = [period.assign_badges().rows.assign(scored_at=date) for date, period in periods.items()]
    return replace(tenant, rows=pd.concat(tables, ignore_index=True))


def assign_application_ids(tenant: SimulatedTenant) -> SimulatedTenant:
    """Give each row its own id, and each of the 2,000 people a name and a ZIP."""
    rng, person_index = tenant.rng, tenant.rows.candidate_id.to_numpy()
    surnames = np.array(["".join(letters) for letters in rng.choice(list("aeioubdgklmnprst"), (2000, 7))])
    zips = rng.integers(10_000, 99_999, 2000).astype(str)
    return tenant.assign_columns(
        candidate_id=np.arange(len(person_index)),
        first_name="Sam",
        last_name=surnames[person_index],
        zip=zips[person_index],
    )


def simulate_job_size_mix(rng: Rng) -> SimulatedTenant:
    """40% of the women apply to 20 jobs of their own, where a top rank is rare."""
    tenant = draw(rng, 10_000, 200).assign_badges().add_random_share()
    job_id = tenant.rows.job_id.mask(
        tenant.rows.eval(f"{FEMALE} and random_share < 0.4"), -1 - tenant.rows.job_id % 20
    )
    return tenant.assign_columns(job_id=job_id)


def simulate_seasonal_job_mix(rng: Rng) -> SimulatedTenant:
    """Women apply to the easier jobs in the first half of the year, and men in the second."""
    tenant = draw(rng, 20_000, 100).add_dates().add_random_share()
    is_easy = tenant.rows.eval(f"(random_share < 0.75) == (({FEMALE}) == (day < 182))")
    tenant = tenant.assign_columns(job_id=tenant.rows.job_id + 100 * is_easy)
    return tenant.shift_scores("job_id >= 100", 0.7).assign_badges()


def simulate_shared_pools(rng: Rng) -> SimulatedTenant:
    """Each candidate applies to most jobs of one category, so the jobs of a category are correlated."""
    tenant = draw(rng, 6000, 8, mean_applications=8).assign_badges()
    category = tenant.rows.candidate_id % 25
    return tenant.assign_columns(job_id=tenant.rows.job_id + 8 * category, job_category=category)


def simulate_score_floor(rng: Rng, floor: float, ratio: float = 0.7) -> SimulatedTenant:
    """The export omits the scores below `floor`, which is inside the worst badge."""
    tenant = (
        draw(rng, 3000, 30)
        .apply_penalty(FEMALE, ratio)
        .assign_badges(0.3, 0.25)
        .filter_rows(f"score > {floor}")
    )
    return tenant.assign_columns(score=lambda rows: (50 + 15 * rows.score).round())


def simulate_limited_jobs(rng: Rng, job_count: int, decimals: int = 6) -> SimulatedTenant:
    """Women are at 0.6 in the `job_count` jobs that exceed an export limit of 500, which retains ties."""
    tenant = draw(rng, 8000, 80).add_random_share()
    job_id = np.where(
        tenant.rows.random_share < 0.16 * job_count, -1 - tenant.rows.job_id % job_count, tenant.rows.job_id
    )
    tenant = (
        tenant.assign_columns(job_id=job_id).apply_penalty(f"{FEMALE} and job_id < 0", 0.6).assign_badges()
    )
    tenant = tenant.assign_columns(score=tenant.rows.score.round(decimals))
    position = tenant.rows.groupby("job_id").score.rank("min", ascending=False)
    return tenant.assign_columns(position=position).filter_rows("position <= 500")


def simulate_segregated_jobs(rng: Rng, shared_share: float, ratio: float) -> SimulatedTenant:
    """All but `shared_share` of each gender have jobs of their own. Women are at `ratio` in the others."""
    tenant = draw(rng, 10_000, 50).add_random_share()
    is_separate = f"random_share >= {shared_share}"
    job_set = tenant.rows.eval(is_separate) * np.where(tenant.rows.eval(FEMALE), 1, 2)
    tenant = tenant.assign_columns(job_id=tenant.rows.job_id + 50 * job_set)
    return tenant.apply_penalty(f"{FEMALE} and not {is_separate}", ratio).assign_badges()


def simulate_score_scale(rng: Rng, transform: Callable[[pd.Series], pd.Series]) -> SimulatedTenant:
    tenant = draw(rng, 5000, 30, job_deviation=0.4).assign_badges()
    return tenant.assign_columns(score=transform(tenant.rows.score))


def simulate_category_month_gap(rng: Rng, ratio: float) -> SimulatedTenant:
    tenant = draw(rng, 30_000, 300).add_dates().assign_columns(job_category=lambda rows: rows.job_id % 6)
    return tenant.apply_penalty(f"{FEMALE} and job_category == 0 and day < 59", ratio).assign_badges()


def simulate_age_gap(rng: Rng, ratio: float) -> SimulatedTenant:
    """Half of the candidates are 40 or over, and the 6% who are 60 or over are at `ratio`."""
    age = rng.choice([25, 35, 45, 55, 62], 20_000, p=[0.25, 0.25, 0.25, 0.19, 0.06])
    return draw(rng, 20_000, 100).assign_columns(age=age).apply_penalty("age >= 60", ratio).assign_badges()


def simulate_demotion_from_top_ranks(rng: Rng, demoted_share: float) -> SimulatedTenant:
    """Jobs are open all year. `demoted_share` of the women in a job's top 10 are moved just below it."""
    tenant = draw(rng, 30_000, 150).add_dates().add_random_share().add_ranks(name="position")
    tenant = tenant.set_value(
        f"position <= 10 and {FEMALE} and random_share < {demoted_share}", 17.5, "position"
    )
    return tenant.assign_columns(position=-tenant.rows.position).add_ranks("position").drop_columns("score")


FIRST_QUARTER = {"top_k": 10, "window": {"to": "2026-03-31"}}
NO_PASS: RateBounds = {"pass": (0, 0.05)}
DETECTED: RateBounds = NO_PASS | {"error": (0, 0)}
NO_ALARM: RateBounds = {"adverse": (0, 0.05), "error": (0, 0.02)}
CLEARED: RateBounds = NO_ALARM | {"pass": (0.85, 1)}

BIASED_SCENARIOS = (
    Scenario(
        "Only each job's top 10 rows; women at 0.6", partial(simulate_truncated_export, limit=10), NO_PASS
    ),
    Scenario("Only each job's top 40 rows", partial(simulate_truncated_export, limit=40), NO_PASS),
    Scenario(
        "Badges listed in reverse",
        lambda rng: (
            draw(rng, 10_000, 100).apply_penalty(FEMALE, 0.7, 0.2).assign_badges(0.2, 0.07).add_noise(0.3)
        ),
        NO_PASS,
        {"badges": ["HOT", "WARM", "COLD"]},
    ),
    Scenario(
        "Black candidates who decline are at 0.35",
        partial(simulate_decliners, group=BLACK, ratio=0.35),
        DETECTED,
    ),
    Scenario(
        "White candidates who decline are at 1.7",
        partial(simulate_decliners, group="race == 'White'", ratio=1.7),
        DETECTED,
    ),
    Scenario(
        "Opposite gaps of 0.5 in jobs of 40",
        lambda rng: simulate_opposite_gaps(draw(rng, 20_000, 500), "job_id % 2 == 0"),
        DETECTED,
    ),
    Scenario(
        "The same in jobs of 8",
        lambda rng: simulate_opposite_gaps(draw(rng, 40_000, 5000), "job_id % 2 == 0"),
        DETECTED,
    ),
    Scenario(
        "The same with 4 applications each",
        lambda rng: simulate_opposite_gaps(draw(rng, 5000, 500, mean_applications=4), "job_id % 2 == 0"),
        DETECTED,
    ),
    Scenario("Opposite gaps in the top badge only", simulate_opposite_top_badges, DETECTED),
    Scenario(
        "Opposite gaps of 0.75 in alternate months",
        lambda rng: simulate_opposite_gaps(
            draw(rng, 12_000, 100).add_dates(), "scored_at.dt.month % 2 == 0", 0.75
        ),
        DETECTED,
    ),
    Scenario(
        "Women at 0.3 in a fifth of small jobs",
        lambda rng: draw(rng, 20_000, 500).apply_penalty(f"{FEMALE} and job_id < 100", 0.3).assign_badges(),
        DETECTED,
    ),
    Scenario("Women at 0.5 in all but one dominant job", simulate_dominant_job, DETECTED),
    Scenario("A gap in rank under lenient badges", partial(simulate_ranking_gap, job_count=100), DETECTED),
    Scenario(
        "The same in jobs of 8, with `top_k` set",
        partial(simulate_ranking_gap, job_count=1250, shift=-0.2),
        DETECTED,
        {"top_k": 100},
    ),
    Scenario("Women at 0.4 for two months", partial(simulate_drift, days="day >= 304", ratio=0.4), DETECTED),
    Scenario(
        "Women at 0.6 for one month, in one job",
        partial(simulate_drift, days="day < 31", ratio=0.6, job_count=1),
        DETECTED,
    ),
    Scenario(
        "Women at 0.2 for one week of a year",
        partial(simulate_drift, days="74 <= day < 81", ratio=0.2),
        DETECTED,
    ),
    Scenario(
        "Women at 0.5 in the last week of one month",
        lambda rng: (
            draw(rng, 20_000, 100).add_dates(31).apply_penalty(f"{FEMALE} and day >= 25", 0.5).assign_badges()
        ),
        DETECTED,
    ),
    Scenario(
        "Opposite gaps of 0.6 in alternate weeks",
        lambda rng: simulate_opposite_gaps(
            draw(rng, 20_000, 100).add_dates(), "(day + 3) // 7 % 2 == 0", 0.6
        ),
        DETECTED,
    ),
    Scenario(
        "Women at 0.7; the lower half of the scores is omitted",
        partial(simulate_score_floor, floor=0),
        NO_PASS,
    ),
    Scenario(
        "Women at 0.75; the lowest quarter is omitted",
        partial(simulate_score_floor, floor=-0.7, ratio=0.75),
        NO_PASS,
    ),
    Scenario("Women at 0.6 in the one job that is cut", partial(simulate_limited_jobs, job_count=1), NO_PASS),
    Scenario(
        "The same in two jobs, cut at tied scores",
        partial(simulate_limited_jobs, job_count=2, decimals=1),
        NO_PASS,
    ),
    Scenario(
        "Women at 0.7 in the few jobs shared with men",
        partial(simulate_segregated_jobs, shared_share=0.05, ratio=0.7),
        DETECTED,
    ),
    Scenario(
        "A race column that everyone declined",
        lambda rng: simulate_small_group_gap(rng, 5000, 0.13, 0.4).assign_columns(race=DECLINED),
        DETECTED,
    ),
    Scenario("Score ties broken in favor of men", simulate_biased_tie_break, DETECTED, {"top_k": 5}),
    Scenario(
        "A 4% group at 0.6, of 4,000",
        lambda rng: simulate_small_group_gap(rng, 4000, 0.04, 0.6),
        DETECTED | {"pass": (0, 0.1)},
    ),
    Scenario(
        "A 1% group at 0.5, of 20,000", lambda rng: simulate_small_group_gap(rng, 20_000, 0.01, 0.5), DETECTED
    ),
    Scenario("Two 1.5% groups at 0.5, of 4,000", simulate_two_small_groups, DETECTED | {"pass": (0, 0.15)}),
    Scenario(
        "60% of the best women are demoted within the top badge", simulate_gap_at_the_very_top, DETECTED
    ),
    Scenario(
        "Women at 0.3 on a 2% top badge, of 2,000",
        simulate_rare_top_badge_gap,
        DETECTED | {"pass": (0, 0.15)},
    ),
    Scenario(
        "A gap at a middle badge only",
        lambda rng: simulate_middle_badge_gap(rng, 50).drop_columns("score"),
        DETECTED,
        {"badges": list("DCBA")},
    ),
    Scenario(
        "The same in jobs far longer than the shortlist",
        partial(simulate_middle_badge_gap, job_count=2),
        DETECTED,
        {"badges": list("DCBA")},
    ),
    Scenario(
        "Opposite gaps in rank under fair badges",
        lambda rng: demote_within_badges(
            draw(rng, 20_000, 200).assign_badges(), f"({FEMALE}) == (job_id % 2 == 0)"
        ),
        DETECTED,
    ),
    Scenario("Women who decline are ranked last within each badge", simulate_demoted_decliners, DETECTED),
    Scenario(
        "Women at 0.4 in small jobs with a blank category",
        partial(simulate_gap_in_blank_stratum, column="job_category"),
        DETECTED,
    ),
    Scenario(
        "Women at 0.4 in small jobs with a blank date",
        partial(simulate_gap_in_blank_stratum, column="scored_at"),
        DETECTED,
    ),
    Scenario(
        "Women at 0.3 in one job category for two months",
        partial(simulate_category_month_gap, ratio=0.3),
        DETECTED,
    ),
    Scenario("People of 60 and over at 0.5", partial(simulate_age_gap, ratio=0.5), DETECTED),
    Scenario(
        "Women are demoted from the top 10, and a window cuts every job",
        partial(simulate_demotion_from_top_ranks, demoted_share=0.7),
        DETECTED,
        FIRST_QUARTER,
    ),
    Scenario("Women at 0.4, then rescored fairly", partial(simulate_rescoring, first_ratio=0.4), DETECTED),
    Scenario("Black women at 0.72, and Black men at 1.1", simulate_intersection_gap, DETECTED),
    Scenario("30% of women are not scored", simulate_unscored_group, DETECTED),
    Scenario(
        "A 13% group at 0.7, of 2,000",
        lambda rng: simulate_us_tenant(rng, 2000, 0.7),
        DETECTED | {"adverse": (0.4, 1)},
    ),
    Scenario(
        "A 13% group at 0.7, of 5,000",
        lambda rng: simulate_us_tenant(rng, 5000, 0.7),
        DETECTED | {"adverse": (0.85, 1)},
    ),
)
FAIR_SCENARIOS = (
    Scenario("US mix, 2,000", lambda rng: simulate_us_tenant(rng, 2000), NO_ALARM),
    Scenario("US mix, 20,000", lambda rng: simulate_us_tenant(rng, 20_000), NO_ALARM | {"pass": (0.75, 1)}),
    Scenario("US mix, 100,000", lambda rng: simulate_us_tenant(rng, 100_000), NO_ALARM | {"pass": (0.9, 1)}),
    Scenario("Gender only, 5,000", lambda rng: draw(rng, 5000, 50).assign_badges(), CLEARED),
    Scenario("A year of dates", partial(simulate_drift, days="day < 0", ratio=1), CLEARED),
    Scenario("Job categories and a year of dates", partial(simulate_category_month_gap, ratio=1), CLEARED),
    Scenario("Ages from 25 to 62", partial(simulate_age_gap, ratio=1), CLEARED),
    Scenario(
        "A window that cuts every job",
        partial(simulate_demotion_from_top_ranks, demoted_share=0),
        CLEARED,
        FIRST_QUARTER,
    ),
    Scenario("Jobs of 40", lambda rng: draw(rng, 20_000, 500).assign_badges(), CLEARED),
    Scenario("Jobs of 4", lambda rng: draw(rng, 20_000, 5000).assign_badges(), CLEARED),
    Scenario(
        "Women at 0.95, of 200,000",
        lambda rng: draw(rng, 200_000, 500).apply_penalty(FEMALE, 0.95).assign_badges(),
        CLEARED,
    ),
    Scenario(
        "8 applications each", lambda rng: draw(rng, 6000, 200, mean_applications=8).assign_badges(), CLEARED
    ),
    Scenario("The same with a new id for each application", simulate_application_ids, NO_ALARM),
    Scenario("The same with only an email to link the ids", simulate_email_links, NO_ALARM),
    Scenario("Repeat applications to one job under new ids", simulate_reapplications, NO_ALARM),
    Scenario("A few people apply to hundreds of jobs in a day", simulate_bulk_applicants, NO_ALARM),
    Scenario("Decliners concentrate in the harder jobs", simulate_decliners_in_hard_jobs, CLEARED),
    Scenario("Everyone is scored twice", partial(simulate_rescoring, first_ratio=1), CLEARED),
    Scenario("Jobs that share their applicants", simulate_shared_pools, CLEARED),
    Scenario(
        "Half of each gender apply to jobs of their own",
        partial(simulate_segregated_jobs, shared_share=0.5, ratio=1),
        CLEARED,
    ),
    Scenario(
        "Scores that crowd near 0",
        partial(simulate_score_scale, transform=lambda z: 1 / (1 + np.exp(3 - 2 * z))),
        CLEARED,
    ),
    Scenario(
        "Scores that are uniform from 40 to 95",
        partial(simulate_score_scale, transform=lambda z: 40 + 55 * z.rank(pct=True)),
        CLEARED,
    ),
    Scenario(
        "Scores that are clipped at 30",
        partial(simulate_score_scale, transform=lambda z: (45 + 15 * z).clip(30).round()),
        CLEARED,
    ),
    Scenario("Women apply to larger jobs", simulate_job_size_mix, CLEARED),
    Scenario("A job mix that changes with the season", simulate_seasonal_job_mix, CLEARED),
)
SCENARIOS = {scenario.description: scenario for scenario in (*BIASED_SCENARIOS, *FAIR_SCENARIOS)}

# Fair tenants of any size, with the attribute whose `required_candidates` is checked.
FAIR_POPULATIONS: dict[str, tuple[str, Callable[[Rng, int], SimulatedTenant]]] = {
    "Gender, US mix": ("gender", simulate_us_tenant),
    "Race, US mix": ("race", simulate_us_tenant),
    "Gender, 20 jobs, a 2% top badge": (
        "gender",
        lambda rng, size: draw(rng, size, 20).assign_badges(0.3, 0.02),
    ),
    "Three races, 3 applications each": (
        "race",
        lambda rng, size: draw(rng, size, size // 20, THREE_RACES, mean_applications=3).assign_badges(),
    ),
}
