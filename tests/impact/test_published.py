"""Statistics compared with published examples."""

import numpy as np
import pytest
from scipy.stats import chi2, norm

import audit
from audit.stats.association import compute_association
from audit.stats.hypergeometric import compute_fisher_lower_tail
from audit.stats.proportions import compute_koopman_interval, compute_koopman_z
from audit.stats.stratified import estimate_mantel_haenszel_ratio
from tests.impact.count_tables import analyze_counts, get_stratum_counts, make_berkeley_rows
from tests.published import CASES, match_printed_value
from tests.tenants import expand_counts, get_group

# The bias evaluation report of 25 December 2025, sections 3.1 and 3.2: COLD, WARM and HOT.
SOURCE_REPORT = {
    "gender": (
        {"Female": (1_904_434, 3_731_257, 796_417), "Male": (1_891_086, 3_765_927, 830_379)},
        0.007253450120776708,
        0.9935,
        {"Female": (0.704, 0.498), "Male": (0.709, 0.502)},
    ),
    "race": (
        {
            "API": (1_486_058, 1_494_414, 300_205),
            "Black": (1_493_812, 1_461_605, 270_375),
            "Hispanic": (1_483_943, 1_439_827, 287_636),
            "White": (1_471_724, 1_453_922, 275_979),
        },
        0.008692754192465213,
        0.9815,
        {"API": (0.547, 0.254), "Black": (0.537, 0.249), "Hispanic": (0.538, 0.248), "White": (0.540, 0.248)},
    ),
}
UNSTRATIFIED_CASES = [name for name, case in CASES.items() if "groups" in case["recomputed"]]
STRATIFIED_CASES = [name for name, case in CASES.items() if isinstance(case["counts"], list)]


def make_case_rows(case, attribute="category"):
    counts = {name: (group["selected"], group["n"]) for name, group in case["counts"].items()}
    return expand_counts(counts, attribute)


@pytest.mark.parametrize("attribute", SOURCE_REPORT)
def test_counts_reproduce_source_report(attribute):
    counts, cramers_v, lowest_ratio, published = SOURCE_REPORT[attribute]
    analysis = analyze_counts(attribute, counts)
    assert analysis.cramers_v == pytest.approx(cramers_v, rel=1e-9)
    assert round(min(group.rates["selection"].impact_ratio for group in analysis.groups), 4) == lowest_ratio
    for group in analysis.groups:
        assert (group.rates["selection"].rate, group.top_k_share) == pytest.approx(
            published[group.group], abs=0.001
        )


@pytest.mark.parametrize("name", UNSTRATIFIED_CASES)
def test_rates_and_ratios_match_published_values(name):
    case = CASES[name]
    result = audit.evaluate(make_case_rows(case), attributes=["category"])
    assert result.analysis("category").measures["overall"].reference == case["recomputed"]["reference"]
    for label, expected in case["recomputed"]["groups"].items():
        if case["counts"][label]["n"] < 5:
            assert label not in result.model_dump_json()
            continue
        rate, published = get_group(result, label, "category").rates["overall"], case["published"][label]
        assert rate.rate == pytest.approx(expected["rate"], abs=1e-6)
        assert rate.impact_ratio == pytest.approx(expected["impact_ratio"], abs=1e-6)
        assert rate.rate == match_printed_value(published["rate"])
        assert published["impact_ratio"] is None or rate.impact_ratio == match_printed_value(
            published["impact_ratio"]
        )
        assert rate.meets_four_fifths == (expected["impact_ratio"] >= 0.8)


def test_auditor_statistics_match_morris_example():
    case = CASES["morris_2017_two_sd"]
    expected = case["recomputed"]
    result = audit.evaluate(make_case_rows(case), attributes=["category"])
    rate = get_group(result, "focal", "category").rates["overall"]
    assert rate.auditor.z == match_printed_value(case["published"]["z_pooled"])
    assert 2 * norm.cdf(rate.auditor.z) == match_printed_value(case["published"]["z_p_two_sided"])
    actual = {
        "impact_ratio": rate.impact_ratio,
        "fisher_two_sided": rate.auditor.fisher_p,
        "fisher_one_sided": rate.p_value / 2,
        "shortfall_to_reference_rate": rate.auditor.shortfall,
        "shortfall_to_overall_rate": rate.auditor.shortfall_to_parity,
        "chi2_no_yates": result.analysis("category").chi_square.statistic,
        "cramers_v": result.analysis("category").cramers_v,
    }
    assert actual == pytest.approx({key: expected[key] for key in actual})
    assert compute_fisher_lower_tail(*np.array([[2], [10], [15], [25]])) == pytest.approx(
        expected["fisher_one_sided"]
    )
    assert compute_koopman_z(*np.array([[2], [10], [15], [25]]), 1.0) == pytest.approx(expected["z_pooled"])


@pytest.mark.parametrize("name", STRATIFIED_CASES)
def test_mantel_haenszel_matches_published_values(name):
    case = CASES[name]
    estimate = estimate_mantel_haenszel_ratio(*get_stratum_counts(case), design_effect=1)
    assert estimate.ratio == pytest.approx(case["recomputed"]["mh_rate_ratio"])
    assert estimate.p_value == match_printed_value(case["published"]["cmh_corrected_p"])
    assert chi2.isf(estimate.p_value, 1) == match_printed_value(case["published"]["cmh_corrected"])


def test_koopman_interval_matches_published_example():
    # Koopman (1984), Biometrics 40: 36 of 40 against 16 of 80.
    assert compute_koopman_interval(*np.array([[36], [40], [16], [80]]))[0].round(2).tolist() == [2.94, 7.15]


def test_chi_square_has_no_continuity_correction():
    chi_square, cramers_v = compute_association(np.array([[1198, 2691 - 1198], [557, 1835 - 557]]))
    assert (round(chi_square.statistic, 3), round(cramers_v, 4)) == (92.205, 0.1427)


def test_berkeley_admissions_are_inconclusive_due_to_job_mix():
    result = audit.evaluate(make_berkeley_rows())
    female_rate = get_group(result, "Female").rates["overall"]
    assert (round(female_rate.impact_ratio, 4), round(female_rate.within_jobs.ratio, 2)) == (0.6818, 1.06)
    assert round(female_rate.within_jobs.p_value, 4) == 0.2323
    assert (result.verdict, female_rate.status) == ("inconclusive", "inconclusive")
    assert "which jobs each group was scored for" in result.headline
    assert "0.68" in result.findings[0].text and "1.06" in result.findings[0].text
    table = result.strata[0]
    row_index = list(zip(table.place, table.group, strict=True)).index(("A", "Male"))
    assert round(table.impact_ratio[row_index], 4) == 0.7531
