"""Relabeling of stored analyses, and the headline without its title."""

import pandas as pd
import pytest

import audit
from audit.impact.descriptions import describe_headline
from audit.impact.finding_models import Reason, ReasonDetail
from audit.impact.models import Analysis
from audit.impact.relabeling import relabel_analysis
from audit.rendering.messages import resolve_messages
from tests.tenants import expand_counts

NAMES = ("site", "east", "west", "north", "nurse", "driver", "great")


def evaluate_jobs(counts_by_job, transform):
    """Audit the counts with `transform` applied to the name of the attribute, groups, jobs and top badge."""
    rows = pd.concat(
        expand_counts(
            {transform(group): value for group, value in counts.items()}, transform("site"), transform(job)
        )
        for job, counts in counts_by_job.items()
    )
    rows = rows.replace({"badge": {"HOT": transform("great")}})
    return audit.evaluate(
        rows, attributes=[transform("site")], badges=["COLD", transform("great")], pool="scored"
    )


def add_suffix(name):
    return f"{name}x" if name in NAMES else name


@pytest.mark.parametrize(
    ("counts_by_job", "reason_codes"),
    [
        (
            {
                "nurse": {"east": (200, 1000), "west": (400, 1000)},
                "driver": {"east": (400, 1000), "west": (200, 1000)},
            },
            [],
        ),
        ({"nurse": {"east": (3, 10), "west": (5, 10)}}, ["under_four_fifths"]),
        # The reference is "north", but the interval in the reason is against the large group "west".
        ({"nurse": {"east": (60, 200), "west": (64, 200), "north": (5, 15)}}, ["wide_interval"]),
        ({"nurse": {"east": (0, 50), "west": (0, 50)}}, ["no_contrast"]),
        ({"nurse": {"east": (50, 50), "west": (50, 50)}}, ["no_contrast"]),
        ({"nurse": {"east": (30, 100), "west": (900, 3000)}}, ["too_few_large_groups"]),
        (
            {"nurse": {"east": (900, 3000), "west": (900, 3000), "north": (1, 4), "": (900, 7000)}},
            ["mostly_unknown", "unknown_gap"],
        ),
    ],
)
def test_relabeled_analysis_equals_analysis_of_renamed_input(counts_by_job, reason_codes):
    result = evaluate_jobs(counts_by_job, lambda name: name)
    stored_analysis = Analysis.model_validate_json(result.analysis("site").model_dump_json())
    assert [reason.code for reason in stored_analysis.reasons] == reason_codes
    actual = resolve_messages(relabel_analysis(stored_analysis, result.scope, add_suffix))
    assert actual == evaluate_jobs(counts_by_job, add_suffix).analysis("sitex")


def test_race_estimate_reason_is_rebuilt_only_if_estimate_is_stored():
    result = audit.evaluate(expand_counts({"White": (15, 50), "Black": (16, 50)}, "race"))
    estimate = ReasonDetail(group="Black", against="White", rate="top_badge", method="weighted", ratio=0.7)
    reasons = [Reason(code="race_estimate", text="Stored.", detail=value) for value in (None, estimate)]
    analysis = result.analysis("race").model_copy(update={"reasons": reasons})
    unchanged, rebuilt = resolve_messages(relabel_analysis(analysis, result.scope, str.lower)).reasons
    assert unchanged.text == "Stored."
    assert "black candidates received the top badge (hot) at 0.70 times the rate of white" in rebuilt.text


def test_headline_without_title_starts_after_title():
    result = audit.evaluate(expand_counts({"Female": (1500, 5000), "Male": (1500, 5000)}))
    headline = resolve_messages(
        describe_headline(result.verdict, result.analyses, result.scope, has_title=False)
    )
    assert headline == "by gender, among 10,000 candidates."
    assert result.headline == f"No adverse impact found {headline}"
