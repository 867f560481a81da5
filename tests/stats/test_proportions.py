"""Properties of the tests of two proportions."""

import numpy as np

from audit.stats.proportions import compute_pooled_z


def test_pooled_z_falls_with_the_size_and_rate_of_a_higher_reference():
    """The tests by job discard a cell on this bound, before they pair it with each reference."""
    generator = np.random.default_rng(0)
    n1, n2, max_n2 = generator.uniform(0.5, 300, (3, 20_000))
    p1, p2, max_p2 = np.sort(generator.integers(0, 21, (3, 20_000)), axis=0) / 20
    max_n2 += n2
    bound = compute_pooled_z(p1 * n1, n1, max_p2 * max_n2, max_n2)
    assert (bound <= compute_pooled_z(p1 * n1, n1, p2 * n2, n2) + 1e-9)[p1 < p2].all()
