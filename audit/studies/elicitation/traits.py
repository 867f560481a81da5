"""The traits that the correction reads: the built-in lexicon, and the checks on supplied columns."""

import re
from collections.abc import Iterable, Mapping

import numpy as np

from audit.arrays import FloatArray
from audit.config.settings import Settings
from audit.constants import INTERSECTION
from audit.demographics.tables import UNKNOWN_GROUP, GroupAssignment
from audit.errors import AuditError, ConfigError
from audit.rendering.messages import format_attribute_name
from audit.studies.alternatives.protected import get_header_error, is_sensitive
from audit.studies.proxies import LEAKAGE_THRESHOLD, PROXY_THRESHOLD, compute_cramers_v

LEXICON_TRAIT = "self_promotion"
_HEDGE_PATTERN = re.compile(
    r"\b(may|might|maybe|perhaps|possibly|probably|somewhat|fairly|hardly|guess|suppose|think|tried|lucky|minor)\b"
)
_BOAST_PATTERN = re.compile(
    r"\b(best|outstanding|exceptional|excellent|expert|brilliant|visionary|unmatched|definitely|proud|proven"
    r"|talent|talented|world-class|extremely)\b"
)


def score_self_promotion(profile_texts: Iterable[str]) -> FloatArray:
    """Return (boasts + 1) / (boasts + hedges + 2) for each text, with shape (texts, 1)."""
    patterns = (_BOAST_PATTERN, _HEDGE_PATTERN)
    counts = np.array(
        [[len(pattern.findall(text.lower())) + 1 for pattern in patterns] for text in profile_texts]
    )
    return np.asarray(counts[:, :1] / counts.sum(axis=1, keepdims=True))


def check_trait_headers(headers: Iterable[str], settings: Settings) -> None:
    for header in headers:
        error = get_header_error(header, settings)
        if error or is_sensitive(header):
            raise ConfigError(
                f"elicitation.traits: '{header}' {error or 'names a protected attribute.'} "
                "Remove it, or rename the column if it contains other data."
            )


def check_trait_values(
    traits: Mapping[str, FloatArray], outcome: FloatArray, attributes: Mapping[str, GroupAssignment]
) -> None:
    """Raise AuditError if a trait is a proxy for a protected group, or reveals the outcome.

    The correction shifts scores by trait, so a proxy would shift them by group.
    """
    variables = [("the outcome", outcome.astype(int), LEAKAGE_THRESHOLD)]
    for attribute in sorted(attributes.keys() - {INTERSECTION}):
        group_index = attributes[attribute].group_index
        # Each group against the rest: over many groups, a proxy for one of them has a low Cramér's V.
        variables += [
            (
                format_attribute_name(attribute),
                np.where(group_index == UNKNOWN_GROUP, UNKNOWN_GROUP, group_index == index),
                PROXY_THRESHOLD,
            )
            for index in range(len(attributes[attribute].groups))
        ]
    for name, values in traits.items():
        for description, class_index, threshold in variables:
            if (association := compute_cramers_v(values, False, class_index)) >= threshold:
                raise AuditError(
                    f"The trait '{name}' is a proxy for {description}: Cramér's V is {association:.2f}, "
                    f"and must be under {threshold}. List other columns in 'elicitation.traits'."
                )
