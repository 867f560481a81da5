"""The conventional statistics that auditors quote. They are reported, and never affect a verdict."""

import numpy as np

from audit.impact.models import AuditorStatistics
from audit.impact.samples import GroupProportion
from audit.stats.hypergeometric import compute_conventional_fisher_p_value
from audit.stats.proportions import compute_pooled_z


def compute_auditor_statistics(group: GroupProportion, reference: GroupProportion) -> AuditorStatistics:
    """Compare `group` with `reference`, without a design effect."""
    y1, n1, y2, n2 = group.successes, group.trials, reference.successes, reference.trials
    has_variance = 0 < y1 + y2 < n1 + n2
    is_below_reference = y1 * n2 < y2 * n1
    return AuditorStatistics(
        z=float(compute_pooled_z(*np.array([y1, n1, y2, n2], float))) if has_variance else None,
        fisher_p=compute_conventional_fisher_p_value(y1, n1, y2, n2),
        shortfall=max(n1 * y2 - y1 * n2, 0) / n2,
        shortfall_to_parity=max(n1 * (y1 + y2) - y1 * (n1 + n2), 0) / (n1 + n2),
        flip_flop=is_below_reference and (y1 + 1) * n2 > (y2 - 1) * n1,
    )
