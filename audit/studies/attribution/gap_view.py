"""One comparison, as the messages, the table and the chart display it."""

import math
from dataclasses import dataclass

from audit.formatting import format_number
from audit.impact.models import Verdict
from audit.rendering.messages import format_group_label, format_group_name, format_message
from audit.rendering.text_metrics import truncate_text
from audit.studies.attribution.conclusions import PROTECTED_PROXY_STRENGTH
from audit.studies.attribution.models import UNRELIABLE_CONCLUSIONS, FeatureContribution, GapAttribution

MAX_NAME_WIDTH = 14  # in em


@dataclass(frozen=True)
class GapView:
    result: GapAttribution

    @property
    def label(self) -> str:
        group, reference = (truncate_text(name, 10) for name in (self.result.group, self.result.reference))
        group = format_group_label(truncate_text(self.result.attribute, 7), group)
        return format_message("attribution.comparison", group=group, reference=reference)

    @property
    def group_name(self) -> str:
        return format_group_name(self.result.attribute, truncate_text(self.result.group, MAX_NAME_WIDTH))

    @property
    def is_reliable(self) -> bool:
        return self.result.conclusion not in UNRELIABLE_CONCLUSIONS

    @property
    def has_finding(self) -> bool:
        return self.is_reliable and self.result.conclusion not in ("inconclusive", "no_gap")

    @property
    def status(self) -> Verdict:
        """A gap is marked adverse only where the audit found it so."""
        if self.result.adverse:
            return "adverse" if self.has_finding else "inconclusive"
        return "pass" if self.result.conclusion == "no_gap" else "inconclusive"

    @property
    def explained(self) -> float:
        return self.result.gap - self.result.unexplained

    @property
    def leading_contribution(self) -> FeatureContribution:
        """The largest contribution in the direction of the contributions' sum."""
        return max(self.result.contributions, key=lambda item: item.contribution * self.explained)

    @property
    def leading_feature(self) -> str:
        return truncate_text(self.leading_contribution.feature, MAX_NAME_WIDTH)

    @property
    def protected_contribution(self) -> FeatureContribution:
        """The largest contribution of a feature that nearly identifies the group. There must be one."""
        contributions = self.result.contributions
        return next(item for item in contributions if item.proxy_strength >= PROTECTED_PROXY_STRENGTH)

    @property
    def protected_feature(self) -> str:
        return truncate_text(self.protected_contribution.feature, MAX_NAME_WIDTH)

    def format_score(self, value: float) -> str:
        """Format a score difference, signed, to about a hundredth of the score's standard deviation."""
        precision = max(0, 2 - round(math.log10(self.result.score_standard_deviation or 1)))
        return ("+" if round(value, precision) > 0 else "") + format_number(value, precision)

    def format_bounds(self, interval: tuple[float, float]) -> str:
        low, high = map(self.format_score, interval)
        return format_message("attribution.bounds", low=low, high=high)
