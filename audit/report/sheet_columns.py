"""The workbook columns that are read from a result model by attribute path."""

from dataclasses import replace
from typing import Any

from audit.impact.models import LabelSourceCounts
from audit.record import Message
from audit.rendering.sheets import ATTRIBUTE_COLUMN, GROUP_COLUMN, CellFormat, Column, build_interval_columns


def build_column(
    code: str, cell_format: CellFormat = "text", path: str = "", width: int = 15, **parameters: Any
) -> Column:
    """Return a column whose title is the message `sheets.column.<code>`, rendered with `parameters`."""
    return Column(Message(f"sheets.column.{code}", **parameters), cell_format, path, width)


def _build_comparison_columns(path: str) -> list[Column]:
    """Return the columns of the `StratifiedComparison` at `path`."""
    prefix = Message(f"sheets.comparison_prefix.{path}")
    return [
        build_column("comparison_against", "text", f"{path}.against", prefix=prefix),
        build_column("comparison_ratio", "decimal", f"{path}.ratio", prefix=prefix),
        *build_interval_columns(f"{path}.interval", prefix),
        build_column("comparison_p_value", "general", f"{path}.p_value", prefix=prefix),
        build_column("comparison_status", "text", f"{path}.status", prefix=prefix),
    ]


ABOUT_COLUMNS = [build_column("item", width=38), build_column("value", width=100)]
FINDING_COLUMNS = [
    replace(ATTRIBUTE_COLUMN, path="attribute"),
    build_column("kind", "text", "kind"),
    build_column("stratification", "text", "scope"),
    replace(GROUP_COLUMN, path="group", width=22),
    build_column("against", "text", "against", 22),
    build_column("rate", "text", "rate"),
    build_column("finding", "text", "text", 90),
    build_column("impact_ratio", "decimal", "ratio"),
    *build_interval_columns("interval"),
    build_column("group_rate", "share", "group_rate"),
    build_column("against_rate", "share", "against_rate"),
    build_column("pooled_ratio", "decimal", "pooled_ratio"),
    build_column("within_jobs_ratio", "decimal", "within_jobs_ratio"),
    build_column("hidden_by_pooling", "text", "hidden_by_pooling"),
]
ANALYSIS_COLUMNS = [
    build_column("verdict", "text", "verdict"),
    build_column("affects_verdict", "text", "decides"),
    build_column("required_candidates", "count", "required_candidates"),
    build_column("required_months", "general", "required_months"),
    build_column("chi_square", "decimal", "chi_square.statistic"),
    build_column("degrees_of_freedom", "count", "chi_square.dof"),
    build_column("p_value", "general", "chi_square.p_value"),
    build_column("cramers_v", "decimal", "cramers_v"),
    build_column("balanced_group_size", "count", "balancing.per_group"),
    build_column("balanced_agrees", "text", "balancing.agrees"),
]
GROUP_SIZE_COLUMNS = [
    build_column("candidates", "count", "candidates"),
    build_column("pool", "count", "pool"),
    build_column("not_scored", "count", "not_scored"),
    build_column("shortlisted", "count", "shortlisted"),
]
GROUP_SHARE_COLUMNS = [
    build_column("pool_share", "share", "pool_share"),
    build_column("top_k_share", "share", "top_k_share"),
    build_column("fairness_ratio", "decimal", "fairness_ratio"),
    build_column("inferred", "count", "inferred"),
    build_column("large", "text", "large"),
    build_column("suppressed", "text", "withheld"),
]
RATE_COLUMNS = [
    build_column("successes", "count", "successes"),
    build_column("trials", "count", "trials"),
    build_column("rate", "share", "rate"),
    build_column("impact_ratio", "decimal", "impact_ratio"),
    *build_interval_columns("interval"),
    build_column("meets_four_fifths", "text", "meets_four_fifths"),
    build_column("status", "text", "status"),
    build_column("clustered_p_value", "general", "p_value"),
    build_column("design_effect", "decimal", "design_effect"),
    *_build_comparison_columns("within_jobs"),
    *_build_comparison_columns("lowest_within_jobs"),
    build_column("z", "decimal", "auditor.z"),
    build_column("fisher_p_value", "general", "auditor.fisher_p"),
    build_column("shortfall", "decimal", "auditor.shortfall"),
    build_column("shortfall_to_parity", "decimal", "auditor.shortfall_to_parity"),
    build_column("flip_flop", "text", "auditor.flip_flop"),
    build_column("weighted_estimate", "decimal", "race_estimates.weighted"),
    build_column("regression_estimate", "decimal", "race_estimates.regression"),
    build_column("unknown_in_group", "decimal", "unknown_doubt.if_all_in_group"),
    build_column("unknown_in_reference", "decimal", "unknown_doubt.if_all_in_reference"),
    build_column("unknown_lower_bound", "decimal", "unknown_doubt.lowest"),
    build_column("unknown_upper_bound", "decimal", "unknown_doubt.highest"),
    build_column("reason", "text", "reason", 48),
]
LABEL_SOURCE_COLUMNS = [
    build_column(f"label_source.{source}", "count", source) for source in LabelSourceCounts.model_fields
]
RATIO_CHANGE_COLUMNS = [
    replace(ATTRIBUTE_COLUMN, path="attribute"),
    replace(GROUP_COLUMN, path="group"),
    build_column("against", "text", "against", 22),
    build_column("rate", "text", "rate"),
    build_column("baseline_ratio", "decimal", "before"),
    build_column("current_ratio", "decimal", "after"),
    build_column("decrease_p_value", "general", "p_value"),
    build_column("regression", "text", "regression"),
]
TENANT_COLUMNS = [
    build_column("verdict", "text", "verdict"),
    build_column("regression", "text", "regression"),
    build_column("in_totals", "text", "in_totals"),
    build_column("filtered", "text", "filtered"),
    build_column("candidates", "count", "scope.candidates"),
    build_column("jobs", "count", "scope.jobs"),
    build_column("rows", "count", "scope.rows"),
    build_column("top_k", "count", "scope.top_k"),
    build_column("pool", "text", "scope.pool"),
    build_column("headline", "text", "headline", 90),
]
