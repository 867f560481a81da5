"""The registry entry of the funnel study."""

from audit.studies.base import Study, has_column
lazy from audit.studies.funnel.analysis import analyze_funnel
lazy from audit.studies.funnel.sheets import build_sheets
lazy from audit.studies.funnel.view import build_view

FUNNEL = Study(
    "funnel",
    lambda *arguments: analyze_funnel(*arguments),
    lambda model, branding: build_sheets(model, branding.parity_what_if),
    lambda model: build_view(model),
    is_requested=lambda aggregates: has_column(aggregates, "stage"),
)
