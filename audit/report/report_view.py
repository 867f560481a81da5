"""The base class of the template variable `report`: what the tenant and portfolio reports share."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, ClassVar

from audit.aggregation.rates import RATE_NAMES
from audit.demographics.groups import API
from audit.impact.finding_models import Finding
from audit.impact.samples import StratumType
from audit.rendering.messages import format_message, load_builtin_messages
from audit.report.attribute_sections import AttributeSection
from audit.report.attributes import (
    AttributeView,
    list_absent_attributes,
    list_unassessed_attributes,
)
from audit.report.comparisons import RateComparisonView

MAX_CHARTED_ATTRIBUTES = 2


class ReportView:
    """Properties render messages on first access, so read them inside `use_overrides`."""

    # The unit that pooled figures are summed over and stratified figures are compared within.
    stratum_type: ClassVar[StratumType]
    rate_names = RATE_NAMES
    step_codes: list[str]
    has_inferred_labels: bool
    has_partial_pool: bool  # whether an input holds only some of the scored rows

    def __init__(
        self,
        attributes: list[AttributeView],
        tenant_attributes: Sequence[AttributeView],
        sign_off: Mapping[str, Any],
        study_names: Iterable[str] = (),
    ) -> None:
        """`attributes` are in the results section. `tenant_attributes` are those of every tenant covered."""
        self.attributes = attributes
        self.assessed_attributes = [attribute for attribute in attributes if attribute.is_assessed]
        self.absent_keys = list_absent_attributes(attributes)
        self.unassessed_keys = list_unassessed_attributes(attributes)
        self.attribute_sections = [AttributeSection(attribute) for attribute in attributes]
        self.sign_off = sign_off
        self.has_api_group = any(
            group.group == API
            for attribute in tenant_attributes
            if attribute.key == "race"
            for group in attribute.raw.groups
        )
        self._study_names = list(study_names)

    @property
    def stratum_name(self) -> str:
        return format_message(f"report.stratum_type.{self.stratum_type}")

    def select_steps[StepT](self, steps_by_code: Mapping[str, StepT]) -> list[StepT]:
        """Return the next steps that apply, most urgent first."""
        return [steps_by_code[code] for code in self.step_codes]

    @cached_property
    def single_attributes(self) -> list[AttributeView]:
        """The assessed attributes, without the intersection."""
        return [attribute for attribute in self.assessed_attributes if not attribute.is_intersection]

    @property
    def charted_keys(self) -> list[str]:
        return [attribute.key for attribute in self.single_attributes[:MAX_CHARTED_ATTRIBUTES]]

    @cached_property
    def findings(self) -> list[Finding]:
        return [finding for attribute in self.attributes for finding in attribute.findings]

    @property
    def hidden_findings(self) -> list[Finding]:
        """The adverse findings that the pooled figures do not show."""
        return [
            finding for finding in self.findings if finding.kind == "adverse" and finding.hidden_by_pooling
        ]

    @property
    def job_mix_findings(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.kind == "job_mix"]

    @property
    def has_pooling_effect(self) -> bool:
        """Whether any finding depends on the stratification."""
        return any(finding.kind == "job_mix" or finding.scope != "pooled" for finding in self.findings)

    @property
    def bounded_comparisons(self) -> list[RateComparisonView]:
        return [item for attribute in self.single_attributes for item in attribute.bounded_comparisons]

    @property
    def references(self) -> list[str]:
        """The bibliography of the report and of its studies, in alphabetical order."""
        return sorted(
            format_message(code)
            for namespace in ("report", *self._study_names)
            for code in load_builtin_messages(namespace)
            if code.startswith(f"{namespace}.reference.")
            or (self.has_inferred_labels and code.startswith(f"{namespace}.inference_reference."))
        )
