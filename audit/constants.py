"""Constants shared by several packages."""

from typing import Final

FOUR_FIFTHS = 0.8
# A group with fewer candidates has its outcomes suppressed and enters no statistic.
MIN_GROUP_SIZE = 5
# The attribute name of gender crossed with race.
INTERSECTION = "gender_race"
DEMOGRAPHIC_ATTRIBUTES = ("gender", "race", INTERSECTION)
# The version of results.json. docs/evidence.md lists the differences between versions.
RESULT_FORMAT: Final = 2
# The age band that the Age Discrimination in Employment Act protects.
PROTECTED_AGE_GROUP = "40 and over"
