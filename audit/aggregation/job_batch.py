"""`JobBatch`, the form in which rows pass through aggregation."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from audit.arrays import Columns, IntArray, NumericArray, find_run_bounds


@dataclass(frozen=True)
class JobBatch:
    """All the rows of one or more jobs, sorted by job. `RowSink` documents the input columns.

    A ranked batch has each job's best row first, and these columns too:
        profile         the candidate's index into `Demographics.profiles`
        rank            the zero-based rank in the job, if there are scores or ranks
        outcome_code    the code from `encode_outcomes`
        is_top_ranked   whether the row is in its job's top TOP_RANK_PERCENT
    """

    columns: Columns

    def __getitem__(self, name: str) -> NumericArray:
        return self.columns[name]

    def __len__(self) -> int:
        return len(self["job"])

    def take_rows(self, selector: slice | NumericArray) -> Self:
        return type(self)({name: values[selector] for name, values in self.columns.items()})

    def with_columns(self, **columns: NumericArray) -> Self:
        """Return a batch with `columns` added or replaced. Each row must remain in its job."""
        batch = type(self)(self.columns | columns)
        # Retain the cached properties that depend only on the jobs.
        vars(batch).update({name: value for name, value in vars(self).items() if name.startswith("job_")})
        return batch

    @cached_property
    def job_bounds(self) -> IntArray:
        """The index of each job's first row, followed by the row count."""
        return find_run_bounds(self["job"])

    @cached_property
    def job_indices(self) -> IntArray:
        return self["job"][self.job_bounds[:-1]]

    @cached_property
    def job_sizes(self) -> IntArray:
        return np.diff(self.job_bounds)

    @cached_property
    def job_positions(self) -> IntArray:
        """Each row's index into `job_indices`."""
        return np.repeat(np.arange(len(self.job_sizes)), self.job_sizes)

    @property
    def weights(self) -> IntArray | None:
        """The people that each row stands for, or None if each is one person."""
        return self.columns.get("weight")

    @property
    def job_weights(self) -> IntArray:
        """The number of people in each job."""
        return self.job_sizes if self.weights is None else np.add.reduceat(self.weights, self.job_bounds[:-1])
