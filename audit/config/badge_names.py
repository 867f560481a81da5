"""The order that common badge names imply."""

import re
from collections.abc import Sequence

# From worst to best. The names of one level are not comparable.
_NAMES_BY_LEVEL = (
    "strong no|strong no hire|strong reject|definitely not|very poor",
    "cold|no|n|reject|rejected|fail|failed|decline|declined|deny|denied|no hire|do not hire|bad|poor|weak"
    "|red|bronze|limited|do not recommend|unqualified|disqualified|ineligible|unsuitable|no match"
    "|screened out|do not advance|unsuccessful",
    "warm|maybe|hold|review|consider|possible|partial|borderline|average|fair|moderate|amber|yellow|silver"
    "|waitlist",
    "hot|yes|y|hire|hired|pass|passed|accept|accepted|approve|approved|admit|admitted|advance|advanced|good"
    "|strong|green|gold|select|selected|recommend|recommended|qualified|eligible|suitable|shortlist"
    "|shortlisted|interview|offer|proceed|successful",
    "strong yes|strong hire|very good|very strong|excellent|highly recommended|highly qualified",
)
_NEGATIVE_LEVEL, _POSITIVE_LEVEL = 1, 3
_LEVEL_BY_NAME = {name: level for level, names in enumerate(_NAMES_BY_LEVEL) for name in names.split("|")}
_LEVEL_BY_NAME |= {f"not {name}": _NEGATIVE_LEVEL for name in _NAMES_BY_LEVEL[_POSITIVE_LEVEL].split("|")}
# The usual order of each scale, from worst to best. A risk score reverses some, so none is enforced.
_SCALES = (
    ("0", "1"),
    ("false", "true"),
    ("f", "e", "d", "c", "b", "a"),
    ("bottom", "middle", "top"),
    ("very low", "low", "medium", "moderate", "high", "very high"),
    ("poor", "weak", "limited", "partial", "fair", "good", "strong", "excellent"),
)


def get_badge_level(badge: str) -> int | None:
    """Return a number that is higher for a better `badge`, or None if its name implies no level."""
    return _LEVEL_BY_NAME.get(_normalize_badge(badge))


def sort_badges(badges: Sequence[str]) -> list[str] | None:
    """Return `badges` from worst to best, or None if their names do not determine the order."""
    names = {badge: _normalize_badge(badge) for badge in badges}
    for levels in (_LEVEL_BY_NAME, *({name: scale.index(name) for name in scale} for scale in _SCALES)):
        if len({levels[name] for name in names.values() if name in levels}) == len(badges):
            return sorted(badges, key=lambda badge: levels[names[badge]])
    return None


def _normalize_badge(badge: str) -> str:
    """Reduce a name such as "3 - Good_fit" to "good". A name with no letters is unchanged."""
    name = " ".join(re.findall("[a-z]+", badge.lower())) or badge
    return name if name in _LEVEL_BY_NAME else re.sub(" (fit|match|lead|candidate|tier)$", "", name)
