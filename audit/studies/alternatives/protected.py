"""Detects, by header, the columns that a scorer must not read and those that need legal review."""

import re
from collections.abc import Iterable, Iterator

from audit.config.loader import Tenant
from audit.config.settings import Settings
from audit.constants import INTERSECTION
from audit.errors import ConfigError, format_suggestion
from audit.ingest.headers import FALLBACK_ALIASES, HEADER_ALIASES, normalize_header

PROTECTED_COLUMNS = ("first_name", "last_name", "zip", "gender", "race")
# A header that contains one of these tokens is protected, whatever its other tokens are.
_PROTECTED_TOKENS = {
    "gender": {"gender", "sex", "female", "male", "woman", "women", "pronoun", "pronouns"},
    "race": {"race", "racial", "ethnic", "ethnicity", "hispanic", "latino"},
    "a name": {"surname", "forename", "firstname", "lastname"},
    "zip": {"zip", "zipcode", "zcta", "postcode", "postal"},
}
_NAME_HEADERS = (
    "first name", "middle name", "last name", "full name", "candidate name", "applicant name", "legal name",
)  # fmt: skip
# Protected in many jurisdictions, but attributes of the audit only if the config lists them.
_SENSITIVE_TOKENS = {
    "age", "birth", "birthdate", "dob", "citizenship", "nationality", "native", "origin", "disability",
    "disabled", "marital", "married", "pregnancy", "pregnant", "religion", "veteran", "orientation",
}  # fmt: skip


def validate_features(tenant: Tenant) -> None:
    """Raise ConfigError for an unknown attribute, or a feature or trait that a scorer must not read."""
    settings, key_prefix = tenant.settings, f"tenants.{tenant.id}.alternatives"
    if (alternatives := settings.alternatives) is None:
        return
    errors = [
        f"{key_prefix}.{key}: '{header}' {error} Remove it, or rename the column if it contains other data."
        for key, headers in {"features": alternatives.features, "traits": alternatives.traits}.items()
        for header in headers
        if (error := get_header_error(header, settings))
    ]
    if resolve_attribute(alternatives.attribute, settings) is None:
        suggestion = format_suggestion(alternatives.attribute, _list_attributes(settings))
        errors.append(
            f"{key_prefix}.attribute: '{alternatives.attribute}' is not an audited attribute. {suggestion}"
        )
    if errors:
        raise ConfigError("\n".join(errors))


def resolve_attribute(name: str, settings: Settings) -> str | None:
    """Return the attribute whose canonical name, configured header or alias is `name`."""
    attributes = _list_attributes(settings)
    matches = [attribute for attribute in attributes if _matches_any(name, [attribute])]
    matches += [attribute for attribute in attributes if _matches_column(name, attribute, settings)]
    return matches[0] if matches else None


def is_sensitive(header: str) -> bool:
    return not _SENSITIVE_TOKENS.isdisjoint(_tokenize_header(header))


def _list_attributes(settings: Settings) -> tuple[str, ...]:
    return ("gender", "race", INTERSECTION, *settings.other_attributes)


def get_header_error(header: str, settings: Settings) -> str | None:
    """Return why no scorer may read the column `header`, as the predicate of a sentence."""
    if _matches_column(header, "outcome", settings):
        return "is the outcome, which is the prediction target, so no scorer may read it."
    if _matches_column(header, "candidate_id", settings):
        return "identifies the candidate, so no scorer may read it."
    protected_columns = (*PROTECTED_COLUMNS, *settings.other_attributes)
    matches = [column for column in protected_columns if _matches_column(header, column, settings)]
    if matches := matches or list(_iter_token_matches(header, settings)):
        protected_name = matches[0].replace("_", " ")
        return f"stands for {protected_name}, and no scorer may read a protected attribute, name or ZIP."
    return None


def _iter_token_matches(header: str, settings: Settings) -> Iterator[str]:
    """Yield each kind of protected data that the tokens of `header` indicate."""
    tokens = _tokenize_header(header)
    yield from (kind for kind, protected_tokens in _PROTECTED_TOKENS.items() if tokens & protected_tokens)
    name_headers = (*_NAME_HEADERS, *HEADER_ALIASES["first_name"], *HEADER_ALIASES["last_name"])
    # The token "name" is protected only as the whole header: "school name" is allowed.
    if _matches_any(header, ("name", *name_headers)) or any(
        _tokenize_header(name_header) <= tokens for name_header in name_headers
    ):
        yield "a name"
    for attribute in settings.other_attributes:
        # Matches `age_years` with the attribute `age`, and `age` with the attribute `age_band`.
        for alias_tokens in map(_tokenize_header, _list_aliases(attribute, settings)):
            if alias_tokens and (alias_tokens <= tokens or tokens & alias_tokens & _SENSITIVE_TOKENS):
                yield attribute


def _matches_column(header: str, column: str, settings: Settings) -> bool:
    return _matches_any(header, _list_aliases(column, settings))


def _matches_any(header: str, aliases: Iterable[str]) -> bool:
    return normalize_header(header) in map(normalize_header, aliases)


def _list_aliases(column: str, settings: Settings) -> list[str]:
    builtin_aliases = (*HEADER_ALIASES.get(column, ()), *FALLBACK_ALIASES.get(column, ()))
    return [alias for alias in (column, settings.columns.get(column), *builtin_aliases) if alias]


def _tokenize_header(header: str) -> set[str]:
    """Return the lowercase alphabetic tokens of `header`, splitting camelCase too."""
    return set(re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", header).casefold()))
