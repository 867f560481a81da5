"""Selects the recommended actions on page one. The templates hold the text of each code."""

from collections.abc import Collection, Mapping, Sequence

from audit.impact.models import Verdict
from audit.report.attributes import AttributeView, list_absent_attributes
from audit.results.portfolio_models import Portfolio
from audit.results.result import Result

# Both limits exclude the final step, "record_response".
MAX_TENANT_STEPS = 2
MAX_PORTFOLIO_STEPS = 3


def select_tenant_steps(
    result: Result, attributes: Sequence[AttributeView], study_statuses: Collection[Verdict]
) -> list[str]:
    """Return the codes of the steps in sections/summary_steps.html that apply, most urgent first."""
    deciding = [attribute for attribute in attributes if attribute.raw.affects_verdict]
    reasons = {reason.code for attribute in deciding for reason in attribute.raw.blocking_reasons}
    adverse_findings = [finding for finding in result.findings if finding.kind == "adverse"]
    is_adverse, is_pass = bool(adverse_findings), result.verdict == "pass"
    has_cross_job_impact = any(not finding.places for finding in adverse_findings)
    has_stratum_finding = any(finding.places for attribute in deciding for finding in attribute.findings)
    has_low_ratio = "under_four_fifths" in reasons
    conditions = {
        "escalate": has_cross_job_impact,
        "escalate_jobs": is_adverse and not has_cross_job_impact,
        "remove_names": not is_adverse and result.probe and result.probe.verdict == "adverse",
        "find_cause": is_adverse,
        "investigate_regression": result.change and result.change.regression,
        "export_pool": reasons & {"pool_unknown", "pool_incomplete"},
        "remove_filter": reasons & {"filtered_groups", "filtered_outcomes"},
        "export_low_scores": reasons & {"score_floor", "row_limit"},
        "review_sourcing": "job_mix" in reasons,
        "review_jobs": not is_adverse and has_stratum_finding,
        "audit_weeks": not is_adverse and "week_gap" in reasons,
        "audit_categories": not is_adverse and "category_month_gap" in reasons,
        "audit_subgroups": not is_adverse and "subgroup_gap" in reasons,
        "review_variation": not is_adverse and "uneven_strata" in reasons,
        "review_cutoff": not is_adverse and "cutoff_gap" in reasons,
        "audit_earlier_scores": not is_adverse and "superseded_gap" in reasons,
        "review_unscored": not is_adverse and "unscored_gap" in reasons,
        "review_gap": not is_adverse and reasons & {"significant_gap", "small_groups_gap"},
        "check_badges": "no_contrast" in reasons,
        "collect_shared_jobs": "few_shared_jobs" in reasons,
        "collect_data_with_warning": has_low_ratio,
        "collect_data": not has_low_ratio and reasons & {"wide_interval", "significant_gap", "borderline"},
        "collect_self_reports": reasons
        & {
            "mostly_unknown",
            "selective_answers",
            "race_estimate",
            "unknown_gap",
            "too_few_groups",
            "too_few_large_groups",
        },
        "read_studies": not is_adverse and "adverse" in study_statuses,
        "extend_coverage": list_absent_attributes(attributes),
        "follow_up_warnings": is_pass and any(attribute.findings for attribute in attributes),
        "repeat_audit": is_pass,
    }
    return _select_steps(conditions, MAX_TENANT_STEPS)


def select_portfolio_steps(portfolio: Portfolio) -> list[str]:
    """Return the codes of the steps in portfolio/summary.html that apply, most urgent first."""
    verdicts = {tenant.verdict for tenant in portfolio.tenants}
    is_adverse = portfolio.verdict == "adverse"
    conditions = {
        "escalate_tenants": is_adverse and "adverse" in verdicts,
        "escalate_totals": is_adverse and "adverse" not in verdicts,
        "review_adverse": not is_adverse and "adverse" in (*verdicts, portfolio.totals_verdict),
        "audit_missing": portfolio.missing,
        "investigate_regression": any(tenant.regression for tenant in portfolio.tenants),
        "resolve_inconclusive": "inconclusive" in verdicts,
        "repeat_audit": not is_adverse and not portfolio.missing and verdicts <= {"pass"},
    }
    return _select_steps(conditions, MAX_PORTFOLIO_STEPS)


def _select_steps(conditions: Mapping[str, object], limit: int) -> list[str]:
    codes = [code for code, condition in conditions.items() if condition]
    return [*codes[:limit], "record_response"]
