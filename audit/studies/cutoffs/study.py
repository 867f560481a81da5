"""The registry entry of the cutoff study."""

from audit.studies.base import Study
from audit.studies.cutoffs.analysis import analyze_cutoffs
lazy from audit.studies.cutoffs.sheets import build_sheets
lazy from audit.studies.cutoffs.view import build_view

# Every figure covers a whole group of the main tables, so there is no set to register.
CUTOFFS = Study(
    "cutoffs",
    lambda aggregates, demographics, analyses, settings, _: analyze_cutoffs(
        aggregates, demographics, analyses, settings
    ),
    lambda model, _: build_sheets(model),
    lambda model: build_view(model),
)
