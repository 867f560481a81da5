"""The interface between a study and the pipeline, the report, the workbook and `verify`."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from audit.aggregation.counts import Aggregates
from audit.config.report import ReportSettings
from audit.config.settings import Settings
from audit.demographics.tables import Demographics
from audit.impact.models import Analysis
from audit.ingest.models import RowCountEntry
from audit.privacy.registry import SetRegistry
from audit.record import Record
from audit.rendering.sheets import Sheet


@dataclass(frozen=True)
class Study[ModelT: Record | tuple[Record, ...]]:
    """An optional analysis that informs the reader and never changes the verdict.

    A study wraps its functions in lambdas, so that their lazy imports resolve on first use.
    """

    # The field of `Result`, and the stem of the template and of the message file.
    name: str
    # Returns None when the input lacks what the study needs. A study that publishes the outcomes of other
    # sets of candidates than the groups must add those sets to the registry. One that adds a `CellRequest`
    # returns a function, which builds the result after disclosure control has selected the cells.
    analyze: Callable[
        [Aggregates, Demographics, tuple[Analysis, ...], Settings, SetRegistry],
        ModelT | Callable[[], ModelT] | None,
    ]
    build_sheets: Callable[[ModelT, ReportSettings], Iterable[Sheet]]
    # Builds `studies.<name>` for sections/<name>.html: an object with a `headline` and a `status`.
    # Without it, the study is a document of its own, rendered from <name>.html.
    build_view: Callable[[ModelT], object] | None = None
    # A cheap test. If it is false, no other function is called, so their lazy imports never resolve.
    is_requested: Callable[[Aggregates], bool] = lambda _: True
    # Yields a ledger note for each reason why the study was requested but must not run.
    find_obstacles: Callable[[Aggregates, Demographics, Settings], Iterable[RowCountEntry]] = lambda *_: ()


def has_column(aggregates: Aggregates, name: str) -> bool:
    """Return whether the input has the auxiliary column `name`."""
    return aggregates.row_data is not None and name in aggregates.row_data.auxiliary_columns
