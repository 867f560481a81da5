"""The acceptance list of the text models, on synthetic data: `python -m benchmarks.text_models [CASE ...]`.

A case is a theta, or a name in CASES. The exit status is 1 if a check fails.
"""

import resource
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from audit.config.loader import load_config
from audit.studies.text_models.analysis import fit_text_models
from audit.studies.text_models.synthetic import (
    GENDER_PROXY,
    PLANTED_TERMS,
    STAGES,
    generate_applications,
    write_example,
)

SEED_COUNT = 5


def fit_models(rows):
    with tempfile.TemporaryDirectory() as directory:
        config = load_config(write_example(Path(directory, "data"), rows))
        return fit_text_models(config.tenants[0], "benchmark")[0].apply_branding(config.report)


def compute_true_theta(rows):
    """Return the rank correlation of the true utilities within jobs, weighted by applicants."""
    jobs = [job for _, job in rows.groupby("job_id")]
    values = [job["screener_utility"].corr(job["manager_utility"], method="spearman") for job in jobs]
    return np.average(values, weights=list(map(len, jobs)))


def compute_true_parity_effect(rows):
    """Return the rise in women's share of finalists under the true utilities, without the product's code."""
    added_count = finalist_count = 0
    for _, job in rows.sort_values("screener_utility", ascending=False).groupby("job_id"):
        women, men = (job[job["gender"] == gender] for gender in ("Female", "Male"))
        if len(women) < len(men):
            half, count = ((job["stage"] != STAGES[0]).sum() + 1) // 2, (job["stage"] == STAGES[2]).sum()
            parity = job.loc[[*women.index[:half], *men.index[: 2 * half - min(half, len(women))]]]
            for sign, shortlist in ((1, parity), (-1, job.head(2 * half))):
                added_count += (
                    sign * (shortlist.nlargest(count, "manager_utility")["gender"] == "Female").sum()
                )
            finalist_count += count
    return added_count / finalist_count


def get_parity_effect(result):
    outcomes = result.policies[0].outcomes
    return outcomes["parity"].women_finalist_share - outcomes["top_scores"].women_finalist_share


def make_deterministic(rows):
    """Shortlist exactly the top 15% of each job, and keep the manager's rule."""
    is_shortlisted = rows.groupby("job_id")["screener_utility"].rank(pct=True) > 0.85
    is_finalist = np.random.default_rng(0).logistic(size=len(rows)) < 0.9 * rows["manager_utility"] - 1.9
    return rows.assign(stage=np.array(STAGES)[is_shortlisted * (1 + is_finalist)])


def shuffle_labels(rows):
    return rows.assign(stage=np.random.default_rng(0).permutation(rows["stage"].to_numpy()))


def check_theta(theta):
    figures = []
    for seed in range(SEED_COUNT):
        result = fit_models(rows := generate_applications(theta=theta, seed=seed))
        true_theta, (low, high) = compute_true_theta(rows), result.theta_interval
        figures.append(
            [
                *(
                    result.screener.auc,
                    result.manager.auc,
                    result.theta,
                    result.uncorrected_theta,
                    true_theta,
                ),
                *(low <= true_theta <= high, result.delta, result.replayed_jobs / result.jobs),
                *(get_parity_effect(result), compute_true_parity_effect(rows)),
            ]
        )
        print(f"  seed {seed}: {np.round(figures[-1], 3)}, {get_shares(result)}", flush=True)
    screener, manager, mean, uncorrected, true_theta, coverage, *_ = np.mean(figures, axis=0)
    *_, deltas, replayed, effects, true_effects = np.transpose(figures)
    yield f"AUC {screener:.3f} and {manager:.3f}", theta != 0.56 or (screener >= 0.78 and manager >= 0.66)
    yield (
        f"theta {mean:.3f} ({uncorrected:.3f} uncorrected) for {true_theta:.3f}; coverage {coverage:.0%}",
        abs(mean - true_theta) < 0.05,
    )
    yield f"largest |delta| {abs(deltas).max():.3f}", abs(deltas).max() < 0.05
    yield f"at least {replayed.min():.1%} of jobs replayed", replayed.min() >= 0.95
    error = abs(effects - true_effects).max()
    yield (
        f"parity adds {effects.mean():.3f} for {true_effects.mean():.3f}; largest error {error:.3f}",
        error < 0.03,
    )


def get_shares(result):
    return {name: round(item.women_finalist_share, 3) for name, item in result.policies[0].outcomes.items()}


def check_overlap():
    result = fit_models(make_deterministic(generate_applications()))
    yield f"unsupported fraction {result.weighting.unsupported_fraction:.2f}", result.is_extrapolation


def check_shuffled_labels():
    result = fit_models(shuffle_labels(generate_applications()))
    for stage in (result.screener, result.manager):
        yield f"AUC {stage.auc:.3f}", 0.47 <= stage.auc <= 0.53
    yield "no policy conclusion", not result.policies and result.theta is None


def check_terms():
    rows, start = generate_applications(proxy_penalty=0.5), time.process_time()
    result = fit_models(rows)
    seconds, gigabytes = (
        time.process_time() - start,
        resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20,
    )
    yield (
        f"{seconds:.0f} s of CPU, and {gigabytes:.2f} GB with the generator",
        seconds < 180 and gigabytes < 2,
    )
    recovered_count = len({term.term for term in result.screener.top_terms} & set(PLANTED_TERMS))
    yield f"{recovered_count} planted terms in the top 20", recovered_count >= 4
    yield f"'{(term := result.screener.gap_terms[0].term)}' leads the gap table", term == GENDER_PROXY
    reordered = fit_models(rows.sample(frac=1, random_state=0))
    first, second = (item.model_dump(exclude={"provenance"}) for item in (result, reordered))
    yield "row order changes nothing", first == second


CASES = {"terms": check_terms, "overlap": check_overlap, "shuffled": check_shuffled_labels}


def main(cases):
    has_failure = False
    for case in cases:
        for description, is_met in CASES[case]() if case in CASES else check_theta(float(case)):
            print(f"{'ok  ' if is_met else 'FAIL'} {case}: {description}", flush=True)
            has_failure |= not is_met
    return int(has_failure)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:] or [*CASES, "0.2", "0.56", "0.8"]))
