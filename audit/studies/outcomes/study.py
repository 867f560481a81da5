"""The registry entry of the outcome study."""

from audit.studies.base import Study, has_column
lazy from audit.studies.outcomes.analysis import analyze_outcomes
lazy from audit.studies.outcomes.sheets import build_sheets
lazy from audit.studies.outcomes.view import build_view

OUTCOMES = Study(
    "outcomes",
    lambda *arguments: analyze_outcomes(*arguments),
    lambda model, _: build_sheets(model),
    lambda model: build_view(model),
    is_requested=lambda aggregates: has_column(aggregates, "outcome"),
)
