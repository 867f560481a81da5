"""The template variable `studies.attribution`."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

from audit.impact.models import Verdict
from audit.rendering.canvas import Chart
from audit.rendering.messages import format_message
from audit.studies.attribution.chart import draw_attribution_chart
from audit.studies.attribution.comparisons import MIN_CANDIDATES
from audit.studies.attribution.conclusions import MIN_R_SQUARED, PROTECTED_PROXY_STRENGTH
from audit.studies.attribution.gap_view import GapView
from audit.studies.attribution.models import Attribution

MAX_STATEMENTS = 3
MAX_TABLE_ROWS = 12


@dataclass(frozen=True)
class AttributionView:
    gaps: list[GapView]  # adverse ones first, then those with a finding, then the largest

    @property
    def headline(self) -> str:
        if not self.gaps:
            return format_message("attribution.headline.too_few_candidates", min_candidates=MIN_CANDIDATES)
        gap = self.gaps[0]
        return format_message(f"attribution.headline.{gap.result.conclusion}", gap=gap)

    @property
    def status(self) -> Verdict:
        return self.gaps[0].status if self.gaps else "inconclusive"

    @property
    def next_step(self) -> str:
        """The sentence for page one: what the study found about the first adverse gap."""
        if self.status != "adverse":
            return format_message("attribution.step.no_finding")
        return format_message(f"attribution.step.{self.gaps[0].result.conclusion}", gap=self.gaps[0])

    @property
    def described_gaps(self) -> list[GapView]:
        """The gaps that get a statement: the first, and the next ones that have a finding."""
        return [*self.gaps[:1], *(gap for gap in self.gaps[1:] if gap.has_finding)][:MAX_STATEMENTS]

    @property
    def statements(self) -> list[tuple[Verdict, str, str]]:
        """The status, topic and text of each of `described_gaps`."""
        return [
            (
                gap.status,
                gap.label,
                format_message(
                    f"attribution.statement.{gap.result.conclusion}", gap=gap, min_r_squared=MIN_R_SQUARED
                ),
            )
            for gap in self.described_gaps
        ]

    @property
    def table_rows(self) -> list[GapView]:
        return self.gaps[:MAX_TABLE_ROWS]

    @cached_property
    def chart(self) -> Chart | None:
        gaps = [gap for gap in self.described_gaps if gap.is_reliable]
        return draw_attribution_chart(gaps) if gaps else None

    @property
    def warnings(self) -> list[str]:
        """One sentence for each kind of warning, with the features that have it."""
        names_by_code: dict[str, dict[str, None]] = defaultdict(dict)
        for contribution in (item for gap in self.gaps for item in gap.result.contributions):
            if contribution.proxy_strength >= PROTECTED_PROXY_STRENGTH:
                names_by_code["protected"][contribution.feature] = None
            if contribution.warning:
                names_by_code[contribution.warning][contribution.feature] = None
        return [
            format_message(f"attribution.warning.{code}", features=list(names))
            for code, names in names_by_code.items()
        ]


def build_view(study: Attribution) -> AttributionView:
    gaps = map(GapView, study)
    return AttributionView(
        sorted(gaps, key=lambda gap: (not gap.result.adverse, not gap.has_finding, -abs(gap.result.gap)))
    )
