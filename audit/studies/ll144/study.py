"""The registry entry of the Local Law 144 summary."""

from audit.studies.base import Study
lazy from audit.studies.ll144.sheets import build_sheets
lazy from audit.studies.ll144.summary import find_ll144_obstacles, summarize_ll144

LL144 = Study(
    "ll144",
    lambda *arguments: summarize_ll144(*arguments),
    lambda model, _: build_sheets(model),
    is_requested=lambda aggregates: aggregates.application_counts is not None,
    find_obstacles=lambda *arguments: find_ll144_obstacles(*arguments),
)
