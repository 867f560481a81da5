"""The report ID: a short digest that is printed on every page, and that a recomputation reproduces."""

import hashlib
from collections.abc import Sequence
from itertools import batched

from pydantic_core import to_json

from audit.impact.models import Analysis

DIGIT_COUNT, BLOCK_LENGTH = 12, 4


def compute_report_id(analyses: Sequence[Analysis], *identity: object) -> str:
    """Return an ID such as '3F9A-07C2-B41E', from the counts in `analyses` and the JSON of `identity`.

    Neither may contribute a computed float, whose last digits vary between machines, or a resolved message.
    """
    counts = [
        (analysis.attribute, analysis.verdict, group.group, group.candidates, group.badges)
        for analysis in analyses
        for group in analysis.groups
    ]
    digits = hashlib.sha256(to_json([counts, identity])).hexdigest()[:DIGIT_COUNT].upper()
    return "-".join(map("".join, batched(digits, BLOCK_LENGTH, strict=True)))
