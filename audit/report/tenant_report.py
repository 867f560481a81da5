"""The template variable `report` of report.html."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from audit.aggregation.rates import RateName
from audit.config.columns import OPTIONAL_ATTRIBUTES
from audit.rendering.messages import format_group_label, format_message
from audit.report.attributes import AttributeView, build_attribute_views
from audit.report.change import ChangeView
from audit.report.comparisons import RateComparisonView
from audit.report.next_steps import select_tenant_steps
from audit.report.report_view import ReportView
from audit.report.strata import StratumTestsView
from audit.report.summary import SummaryLayout, compute_summary_layout
from audit.results.result import Result
from audit.studies.ll144.view import LL144Reconciliation, explain_ratio_differences
from audit.studies.registry import iter_completed_studies

# Page one reports an Unknown share from this value on.
MIN_REPORTED_UNKNOWN_SHARE = 0.05
MAX_CLEARANCE_ATTRIBUTES = 2


@dataclass(frozen=True)
class StudySection:
    name: str
    title: str
    topic: str  # a short label for the conclusions
    view: Any


class TenantReportView(ReportView):
    stratum_type = "job"

    def __init__(self, result: Result) -> None:
        attributes = build_attribute_views(result.analyses, result.scope)
        self.study_sections = _build_study_sections(result)
        sign_off = result.provenance.settings.get("sign_off") or {}
        super().__init__(attributes, attributes, sign_off, (study.name for study in self.study_sections))
        self._result = result
        self.change = ChangeView(result.change, attributes) if result.change else None
        self.stratum_tests = StratumTestsView(result, self.assessed_attributes)
        self.has_partial_pool = result.scope.pool != "scored"
        self.has_inferred_labels = any(attribute.inferred_share for attribute in self.assessed_attributes)
        self.study_titles = [(study.name, study.title) for study in self.study_sections]
        study_statuses = [study.view.status for study in self.study_sections]
        self.step_codes = select_tenant_steps(result, attributes, study_statuses)

    @cached_property
    def label_source_attributes(self) -> list[AttributeView]:
        """The rows of the table of label sources."""
        return [item for item in self.attributes if item.raw.origins and not item.is_intersection]

    @property
    def inferred_keys(self) -> list[str]:
        return [attribute.key for attribute in self.label_source_attributes if attribute.inferred_share]

    @property
    def job_mix_keys(self) -> list[str]:
        """The attributes that have a job-mix finding, most severe first."""
        return list(dict.fromkeys(item.attribute for item in self._result.findings if item.kind == "job_mix"))

    @property
    def _deciding_attributes(self) -> list[AttributeView]:
        return [item for item in self.single_attributes if item.raw.affects_verdict]

    @property
    def clearance_attributes(self) -> list[AttributeView]:
        """The attributes for which page one of an inconclusive report lists the cleared groups."""
        attributes = [item for item in self._deciding_attributes if item.uncleared_groups]
        return sorted(attributes, key=lambda item: item.raw.verdict == "pass")[:MAX_CLEARANCE_ATTRIBUTES]

    @property
    def uncleared_labels(self) -> list[str]:
        """The groups that a pass does not clear."""
        return [
            format_group_label(attribute.key, group)
            for attribute in self.single_attributes
            for group in attribute.uncleared_groups
        ]

    @property
    def uncertain_rates(self) -> dict[RateName, list[str]]:
        """By rate: the attributes in which a large group's interval reaches below 0.8."""
        keys = {
            name: [attribute.key for attribute in self.single_attributes if name in attribute.uncertain_rates]
            for name in self.rate_names
        }
        return {name: attribute_keys for name, attribute_keys in keys.items() if attribute_keys}

    @property
    def is_pool_assumed(self) -> bool:
        """Whether the table was taken to list every scored application without a `pool` setting."""
        return self._result.scope.pool == "scored" and self._result.provenance.settings.get("pool") is None

    @property
    def has_adverse_age(self) -> bool:
        return any(item.key == "age" and item.raw.verdict == "adverse" for item in self.attributes)

    @property
    def has_only_hispanic_origin(self) -> bool:
        return any(attribute.raw.is_hispanic_origin for attribute in self.assessed_attributes)

    @property
    def filters(self) -> list[tuple[str, list[str]]]:
        """The header and the accepted values of each `filter` condition."""
        return list(self._result.provenance.settings.get("filter", {}).items())

    @property
    def filtered_share(self) -> float:
        """The share of the score rows that `filter` left out. It is 0 if the ledger does not count them."""
        scores = self._result.ledger.scores
        return sum(line.count for line in scores.lines if line.key == "filtered") / scores.rows_read

    @property
    def has_cutoff_gap(self) -> bool:
        return any(reason.code == "cutoff_gap" for item in self.attributes for reason in item.raw.reasons)

    @property
    def adverse_studies(self) -> list[StudySection]:
        return [study for study in self.study_sections if study.view.status == "adverse"]

    @cached_property
    def ll144_reconciliation(self) -> LL144Reconciliation | None:
        return explain_ratio_differences(self._result.ll144) if self._result.ll144 else None

    @property
    def unassessed_optional_keys(self) -> list[str]:
        assessed_keys = {attribute.key for attribute in self.assessed_attributes}
        return [
            key for key in OPTIONAL_ATTRIBUTES if not any(key in other.lower() for other in assessed_keys)
        ]

    @property
    def least_known_attribute(self) -> AttributeView | None:
        """The attribute with the highest Unknown share, if that is at least MIN_REPORTED_UNKNOWN_SHARE."""
        attributes = (
            attribute
            for attribute in self.single_attributes
            if attribute.raw.unknown.share >= MIN_REPORTED_UNKNOWN_SHARE
        )
        return max(attributes, key=lambda attribute: attribute.raw.unknown.share, default=None)

    @property
    def race_estimate_comparison(self) -> RateComparisonView | None:
        """The lowest key comparison by race that has estimates from the inferred probabilities."""
        race = (attribute for attribute in self.assessed_attributes if attribute.key == "race")
        comparisons = (item for attribute in race for item in attribute.key_comparisons)
        return min(
            (item for item in comparisons if item.rate.race_estimates),
            key=lambda item: item.ratio,
            default=None,
        )

    def compute_summary(
        self, paper: str, column_texts: Sequence[str], full_width_texts: Sequence[str]
    ) -> SummaryLayout:
        """Lay out page one around the template's own paragraphs. See `compute_summary_layout`."""
        return compute_summary_layout(self._result, self.attributes, paper, column_texts, full_width_texts)


def _build_study_sections(result: Result) -> list[StudySection]:
    return [
        StudySection(
            name=study.name,
            title=format_message(f"{study.name}.title"),
            topic=format_message(f"{study.name}.topic"),
            view=view,
        )
        for study, model in iter_completed_studies(result)
        if study.build_view and (view := study.build_view(model))
    ]
