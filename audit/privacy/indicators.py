"""Indicator matrices, which have a 0/1 column for each set. They need no scipy, whose import takes 0.2 s."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from audit.arrays import BoolArray, FloatArray, IntArray


@dataclass(frozen=True)
class Indicators:
    """A matrix of shape (rows, `set_count`). Each set belongs to one table, whose sets are disjoint."""

    set_ids: IntArray  # by [table, row]; -1 if the row is in no set of the table
    set_count: int

    @classmethod
    def from_table(cls, set_index: IntArray, set_count: int) -> Self:
        return cls(set_index.astype(np.int32)[None], set_count)

    @classmethod
    def from_row_count(cls, row_count: int) -> Self:
        """Return a matrix with no sets."""
        return cls(np.empty((0, row_count), np.int32), 0)

    def __len__(self) -> int:
        return int(self.set_ids.shape[1])

    def append_sets(self, other: Self) -> Self:
        other_ids = np.where(other.set_ids < 0, -1, other.set_ids + self.set_count)
        return type(self)(np.vstack([self.set_ids, other_ids]), self.set_count + other.set_count)

    def take_rows(self, selector: IntArray | BoolArray) -> Self:
        return type(self)(self.set_ids[:, selector], self.set_count)

    def take_sets(self, set_ids: IntArray) -> Self:
        """Return the columns `set_ids`, which must be distinct."""
        new_ids = np.full(self.set_count + 1, -1, np.int32)
        new_ids[set_ids] = np.arange(len(set_ids))
        return type(self)(new_ids[self.set_ids], len(set_ids))

    def sum_by_set(self, weights: IntArray | None = None) -> IntArray:
        """Return the total of `weights`, which is by row, in each set. By default, count the rows."""
        weights = None if weights is None else np.tile(weights, len(self.set_ids))
        return np.bincount(self.set_ids.ravel() + 1, weights, self.set_count + 1)[1:].astype(np.int64)

    def compute_combinations(self, matrix: FloatArray) -> FloatArray:
        """Return `self @ matrix`."""
        padded = np.vstack([matrix, np.zeros(matrix.shape[1])])
        product = np.zeros((len(self), matrix.shape[1]))
        for ids in self.set_ids:
            product += padded[ids]
        return product

    def compute_products(self, other: Self) -> FloatArray:
        """Return `self.T @ other`: the number of rows in each pair of sets."""
        products = np.zeros((self.set_count + 1, other.set_count + 1))
        columns = other.set_ids.astype(np.intp) + 1
        for ids in self.set_ids.astype(np.intp) + 1:
            np.add.at(products.reshape(-1), (ids * products.shape[1] + columns).ravel(), 1.0)
        return products[1:, 1:]

    def compute_gram(self) -> FloatArray:
        return self.compute_products(self)

    def to_mask(self) -> BoolArray:
        mask = np.zeros((len(self), self.set_count + 1), bool)
        mask[np.arange(len(self)), self.set_ids] = True
        return mask[:, :-1]
