"""Decides what a decomposition shows."""

from collections.abc import Sequence

from audit.stats.crossed import TEstimate
from audit.studies.attribution.decomposition import Decomposition
from audit.studies.attribution.models import Conclusion

MIN_R_SQUARED = 0.5
# A feature with this proxy strength is in effect the protected attribute.
PROTECTED_PROXY_STRENGTH = 0.9
# In standard deviations of the score. A smaller part is within the surrogate's approximation error.
MIN_EFFECT_SIZE = 0.02
# "Explained" must rule out an unexplained part of this size, relative to the explained part.
MAX_UNEXPLAINED_SHARE = 0.5


def select_conclusion(
    parts: Decomposition,
    r_squared: float,
    proxy_strengths: Sequence[float],
    standard_deviation: float,
    alpha: float,
) -> Conclusion:
    """Return the first conclusion that applies, testing each part at the significance level `alpha`.

    `proxy_strengths` is by feature, and `standard_deviation` is that of the score.
    """

    def is_significant(estimate: TEstimate) -> bool:
        return estimate.p_value < alpha and abs(estimate.value) >= MIN_EFFECT_SIZE * standard_deviation

    if r_squared < MIN_R_SQUARED:
        return "poor_fit"
    if is_significant(parts.unexplained):
        return "partly_explained" if is_significant(parts.explained) else "unexplained"
    if any(
        strength >= PROTECTED_PROXY_STRENGTH and is_significant(contribution)
        for strength, contribution in zip(proxy_strengths, parts.contributions, strict=True)
    ):
        return "protected_feature"
    if not is_significant(parts.gap):
        return "no_gap"
    unexplained_bound = max(map(abs, parts.unexplained.interval))
    is_explained = unexplained_bound <= MAX_UNEXPLAINED_SHARE * abs(parts.explained.value)
    return "explained" if is_explained else "inconclusive"
