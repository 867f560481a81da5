"""Result models of the cutoff study. Each tuple of values has one entry per cutoff of its curve."""

from typing import Literal

from audit.record import Record, Text

type CutoffStatus = Literal["gap", "meets", "unsettled"]


class SelectionCurve(Record):
    """Selection at a series of cutoffs, strictest first. The four metrics cover the compared groups."""

    cutoffs: tuple[float, ...]
    selected: dict[str, tuple[int, ...]]
    """The selected row count, by group."""
    impact_ratio: tuple[float | None, ...]
    """The lowest rate divided by the highest. Null where no row is selected."""
    selection_parity: tuple[float | None, ...]
    """The largest absolute difference between a group's share of the selected rows and its share of the
    pool. Null where no row is selected."""
    risk_difference: tuple[float, ...]
    """The highest rate minus the lowest."""
    parity_difference: tuple[float, ...]
    """The largest absolute difference between a group's rate and the overall rate."""


class CutoffGroup(Record):
    """A group's representation at the top of the shortlists."""

    group: str
    pool: int
    compared: bool
    """True for a large group, and for every group if fewer than two are large."""
    fairness_ratios: tuple[float | None, ...]
    """At each of `depths`, the share of selected rows divided by the share of the pool. Null where no row
    is selected."""
    exposure_share: float | None
    """The share of shortlist positions, with rank r weighted by 1 / log2(r + 1)."""
    exposure_ratio: float | None
    """`exposure_share` divided by the share of the pool."""


class ScoreDensities(Record):
    """Gaussian kernel density estimates of the compared groups, with `low` to `high` rescaled to 0 to 1."""

    low: float
    high: float
    """Scores are clipped to the range from `low` to `high`."""
    bandwidth: float
    by_group: dict[str, tuple[float, ...]]
    """The density at equally spaced scores from `low` to `high`."""
    distribution_difference: float
    """The largest difference between two groups' densities."""


class MostDisparatePair(Record):
    """The two groups with the most significant disparity, over `budgets`, or `depths` if that is null."""

    group: str
    against: str
    ratios: tuple[float | None, ...]
    """Null, like the interval, where no row of `against` is selected."""
    intervals: tuple[tuple[float, float] | None, ...]
    """95% confidence intervals, clustered by candidate."""
    standings: tuple[CutoffStatus, ...]
    """`gap`: the ratio is below 0.8, and the rates differ significantly after the Bonferroni correction.
    `meets`: the whole interval of every pair of compared groups is at or above 0.8."""


class AttributeCutoffs(Record):
    """The cutoff study of one attribute."""

    attribute: str
    groups: tuple[CutoffGroup, ...]
    """The groups that reach the minimum group size."""
    pair: MostDisparatePair
    budgets: SelectionCurve | None
    """Each cutoff selects the top percentage of each job's pool."""
    depths: SelectionCurve
    """Each cutoff selects the top k rows of each job. The last is `top_k`."""
    thresholds: SelectionCurve | None
    """Each cutoff selects the rows with that score or better, in every job."""
    worst_risk_difference: float | None
    """The maximum over all score thresholds, not only those in `thresholds`."""
    densities: ScoreDensities | None
    reason: Text | None = None
    """Why `budgets`, `thresholds` or `densities` is null."""

    @property
    def tested_curve(self) -> SelectionCurve:
        """The curve whose cutoffs index the values of `pair`."""
        return self.budgets or self.depths


class Cutoffs(Record):
    """The result of the cutoff study."""

    lower_is_better: bool
    attributes: tuple[AttributeCutoffs, ...]
