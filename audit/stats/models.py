"""Result models of the statistical tests."""

from audit.record import Record

type Interval = tuple[float, float]


class ChiSquare(Record):
    """Pearson's, uncorrected. Its p-value treats rows as independent."""

    statistic: float
    dof: int
    p_value: float
