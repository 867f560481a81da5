"""The Python API."""

import html
import os
import re
from collections.abc import Collection
from pathlib import Path
from typing import Any

import pandas as pd

from audit.config.base import parse_settings
from audit.config.loader import UNNAMED_TENANT, Tenant, parse_report_settings, resolve_paths, resolve_source
from audit.config.report import ReportSettings
from audit.config.settings import Settings
from audit.config.source import Source
from audit.errors import ConfigError, format_suggestion
from audit.pipeline import audit_tenant
from audit.rendering.formats import ALL_FORMATS, write_file
from audit.results.result import Result
lazy from audit.rendering.pdf import render_pdf
lazy from audit.report.pages import render_html
lazy from audit.report.writer import render_tables, write_reports
lazy from audit.scoring.scorer import Scorer
lazy from audit.studies.gate.analysis import compare_versions
lazy from audit.studies.gate.models import GateResult
lazy from audit.studies.gate.reading import Challenger

type PathLike = str | os.PathLike[str]
type TableLike = pd.DataFrame | PathLike | dict[str, Any]

FRAME_COLUMNS = (
    *("attribute", "sample", "group", "candidates", "measure"),
    *("successes", "trials", "rate", "reference"),
    *("impact_ratio", "interval_low", "interval_high"),
    *("meets_four_fifths", "status", "reason"),
)


class Audit(Result):
    """A `Result` with methods that display and write it."""

    _branding: ReportSettings = ReportSettings()

    def to_frame(self) -> pd.DataFrame:
        """Return one row for each attribute, sample, group and rate."""
        rows = [
            (
                *(analysis.attribute, analysis.sample, group.group, group.candidates, rate_name),
                *(rate.successes, rate.trials, rate.rate, analysis.measures[rate_name].reference),
                *(rate.impact_ratio, *(rate.interval or (None, None))),
                *(rate.meets_four_fifths, rate.status, rate.reason),
            )
            for analysis in self.analyses
            for group in analysis.groups
            for rate_name, rate in group.rates.items()
        ]
        return pd.DataFrame(rows, columns=FRAME_COLUMNS)

    def write_pdf(self, path: PathLike) -> None:
        write_file(Path(path), render_pdf(render_html(self, self._branding)))

    def write_html(self, path: PathLike) -> None:
        write_file(Path(path), render_html(self, self._branding).encode())

    def write_workbook(self, path: PathLike) -> None:
        write_file(Path(path), render_tables(self, self._branding))

    def write(self, folder: PathLike, formats: Collection[str] = ALL_FORMATS) -> list[Path]:
        """Write each of `formats` directly into `folder`, the NYC summary included, and return the paths."""
        format_names = re.findall(r"\w+", formats) if isinstance(formats, str) else formats
        for name in format_names:
            if name not in ALL_FORMATS:
                raise ConfigError(f"formats: unknown format '{name}'. {format_suggestion(name, ALL_FORMATS)}")
        return write_reports(self, Path(folder), format_names, self._branding)

    def _repr_html_(self) -> str:
        # The iframe isolates the report's styles from the notebook's.
        page = html.escape(render_html(self, self._branding))
        return f'<iframe title="Bias audit" srcdoc="{page}" style="width:100%;height:48em;border:0"></iframe>'

    def __repr__(self) -> str:
        return f"<Audit of {self.name}: {self.headline}>"

    def __str__(self) -> str:
        return "\n".join([self.headline, *(f"- {finding.text}" for finding in self.findings)])


def evaluate(
    scores: TableLike,
    candidates: TableLike | None = None,
    *,
    tenant: str = UNNAMED_TENANT,
    period: str | None = None,
    report: dict[str, Any] | None = None,
    **settings: Any,
) -> Audit:
    """Audit one tenant. Invalid data raises AuditError, and invalid settings its subclass ConfigError.

    `scores` and `candidates` are data frames, paths, or source tables as in a config. `tenant` is the id,
    which selects the rows when there is a tenant column. `period` is the name printed on the report.
    `report` holds the keys of [report], and `settings` are the tenant keys.
    """
    audited_tenant, frames = _build_tenant(tenant, scores, candidates, settings)
    branding = parse_report_settings(report or {}, Path.cwd())
    period = str(period or audited_tenant.settings.period)
    result = audit_tenant(audited_tenant, period, branding, frames=frames)
    audit = Audit.model_construct(**dict(result))
    audit._branding = branding
    return audit


def compare_models(
    baseline: TableLike,
    challenger: TableLike | Scorer,
    candidates: TableLike | None = None,
    *,
    tenant: str = UNNAMED_TENANT,
    period: str | None = None,
    report: dict[str, Any] | None = None,
    **settings: Any,
) -> GateResult:
    """Test whether `challenger` is worse than `baseline` for any group. Both score the same people.

    The other arguments are those of `evaluate`. The groups come from `baseline` and `candidates` only.
    `challenger` may also be a `Scorer`, if `baseline` is a data frame and `thresholds` is set.
    """
    audited_tenant, frames = _build_tenant(tenant, baseline, candidates, settings)
    branding = parse_report_settings(report or {}, Path.cwd())
    if isinstance(challenger, pd.DataFrame) or callable(challenger):
        scores = challenger
    else:
        source = parse_settings(Source, _to_source_setting("challenger", challenger), "challenger")
        scores = resolve_source(source, Path.cwd())
    period = str(period or audited_tenant.settings.period)
    return compare_versions(audited_tenant, Challenger(scores), period, frames).apply_branding(branding)


def _build_tenant(
    tenant_id: str, scores: TableLike, candidates: TableLike | None, settings: dict[str, Any]
) -> tuple[Tenant, dict[str, pd.DataFrame]]:
    """Return the tenant, and the tables that are data frames, by name."""
    frames, sources = {}, {}
    for key, table in {"scores": scores, "candidates": candidates}.items():
        if isinstance(table, pd.DataFrame):
            frames[key] = table
        elif table is not None or key == "scores":
            sources[key] = _to_source_setting(key, table)
    parsed_settings = resolve_paths(parse_settings(Settings, settings | sources), Path.cwd())
    return Tenant(str(tenant_id), parsed_settings), frames


def _to_source_setting(key: str, table: object) -> object:
    if not isinstance(table, str | os.PathLike | dict):
        raise ConfigError(f"{key}: expected a pandas data frame or a path, found {type(table).__name__}.")
    return table if isinstance(table, dict) else os.fspath(table)
