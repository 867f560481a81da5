"""Test data built from count tables."""

import numpy as np
import pandas as pd

from audit.aggregation.models import DatasetSummary
from audit.aggregation.rates import RATE_NAMES
from audit.impact.analyses import analyze_sample
from audit.impact.evidence import SampleEvidence
from audit.impact.rate_comparisons import compare_rates
from audit.impact.samples import GroupCounts, Sample
from audit.impact.significance import build_significance_criterion
from tests.published import CASES
from tests.tenants import expand_counts


def analyze_counts(attribute, badge_counts_by_group):
    """Analyze counts that are too large to expand to rows. Each row is one shortlisted candidate."""

    def build_group_counts(name, cold, warm, hot):
        row_count = cold + warm + hot
        counts = [row_count, 0, row_count, warm + hot, warm + hot, hot, cold, warm, hot]
        return GroupCounts(name, row_count, 0, counts, dict.fromkeys(RATE_NAMES, 1.0))

    groups = tuple(build_group_counts(name, *counts) for name, counts in badge_counts_by_group.items())
    row_count = sum(group.pool_size for group in groups)
    dataset = DatasetSummary(
        rows=row_count,
        candidates=row_count,
        jobs=1,
        pool="scored",
        top_k=500,
        ordered_by=None,
        badges=("COLD", "WARM", "HOT"),
        positive=("WARM", "HOT"),
    )
    sample = Sample(attribute, "raw", dataset, groups, build_group_counts("Unknown", 0, 0, 0), None)
    comparisons = compare_rates(sample)
    criterion, _ = build_significance_criterion([comparisons], has_multiple_jobs=False, stratum_test_count=0)
    return analyze_sample(SampleEvidence(sample, comparisons), criterion, is_deciding=True)


def get_stratum_counts(case):
    """Return y1, n1, y2 and n2 of a stratified published `case`, with one entry per stratum."""
    keys = ("group1_selected", "group1_n", "group2_selected", "group2_n")
    return [np.array([stratum[key] for stratum in case["counts"]]) for key in keys]


def make_berkeley_rows():
    departments = zip("ABCDEF", *get_stratum_counts(CASES["ucb_admissions"]), strict=True)
    return pd.concat(
        expand_counts({"Male": (y1, n1), "Female": (y2, n2)}, job=department)
        for department, y1, n1, y2, n2 in departments
    )
