"""The earlier results that a tenant's report is compared with."""

import logging
from pathlib import Path

from audit.config.loader import Tenant, is_path
from audit.config.report import ReportSettings
from audit.config.settings import PREVIOUS_PERIOD
from audit.errors import AuditError
from audit.rendering.overrides import use_overrides
from audit.storage.cache_key import dump_figures
from audit.storage.history import load_result
lazy from audit.results.change import build_snapshot, compare_results
lazy from audit.results.change_models import Snapshot
lazy from audit.results.result import Result

logger = logging.getLogger(__name__)


class Baseline:
    """Not a dataclass, which would evaluate the annotations and trigger the lazy imports."""

    def __init__(self, result: Result, trend: list[Snapshot]) -> None:
        """`trend` has the oldest period first."""
        self.result, self.trend = result, trend

    def add_change(self, current: Result, margin: float, report_settings: ReportSettings) -> Result:
        """Return `current` with its `change` since this baseline."""
        with use_overrides(report_settings):
            change = compare_results(self.result, current, margin, self.trend)
        return current.model_copy(update={"change": change})

    def dump_dependencies(self) -> list[str]:
        """Return the data that `add_change` can use, for a cache key."""
        return [dump_figures(self.result), *(snapshot.model_dump_json() for snapshot in self.trend)]


def load_baseline(tenant: Tenant, report_directory: Path, earlier_periods: list[Path]) -> Baseline | None:
    """Load the result that the `baseline` setting refers to, if any, and the trend of `earlier_periods`."""
    path = _find_baseline(tenant.settings.baseline, report_directory, earlier_periods)
    logger.debug("%s: period %s, baseline %s", tenant.id, report_directory.name, path or "none")
    if path is None:
        return None
    result = _load_tenant_result(tenant, path)
    trend = [] if path in earlier_periods else [build_snapshot(result)]
    for directory in earlier_periods:
        try:
            trend.append(
                build_snapshot(result if directory == path else _load_tenant_result(tenant, directory))
            )
        except AuditError as error:
            logger.warning("%s: a period is omitted from the trend. %s", tenant.id, error)
    return Baseline(result, trend)


def _find_baseline(setting: str, report_directory: Path, earlier_periods: list[Path]) -> Path | None:
    if setting == PREVIOUS_PERIOD:
        return earlier_periods[-1] if earlier_periods else None
    if is_path(setting):
        return Path(setting)
    return report_directory.with_name(setting) if setting not in ("", report_directory.name) else None


def _load_tenant_result(tenant: Tenant, path: Path) -> Result:
    result = load_result(path)
    if result.tenant != tenant.id:
        raise AuditError(f"{path} is another tenant's result.")
    return result
