"""The rates that the gate compares, as each row's success under both versions."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from audit.aggregation.models import DatasetSummary
from audit.arrays import BoolArray, find_run_bounds
from audit.record import Message
from audit.studies.gate.pairing import Decisions, PairedRows

# Rank cut-offs in each job. They show a change of order that alters no badge and no shortlist.
TOP_PERCENTS = (5, 25)


@dataclass(frozen=True)
class PairedRate:
    name: str
    label: Message
    baseline: BoolArray
    challenger: BoolArray


def list_rates(rows: PairedRows, dataset: DatasetSummary) -> list[PairedRate]:
    """Return the main rate, then each other rate that varies and does not repeat an earlier one."""
    rates: list[PairedRate] = []
    challenger_successes = {name: mask for name, _, mask in _iter_successes(rows.challenger, rows, dataset)}
    for name, label, baseline in _iter_successes(rows.baseline, rows, dataset):
        if (challenger := challenger_successes.get(name)) is None:
            continue
        has_no_failure = dataset.pool != "candidates" and baseline.all() and challenger.all()
        is_constant = has_no_failure or not (baseline.any() or challenger.any())
        is_repeat = any(
            np.array_equal(baseline, rate.baseline) and np.array_equal(challenger, rate.challenger)
            for rate in rates
        )
        if not rates or not (is_constant or is_repeat):
            rates.append(PairedRate(name, label, baseline, challenger))
    return rates


def _iter_successes(
    decisions: Decisions, rows: PairedRows, dataset: DatasetSummary
) -> Iterator[tuple[str, Message, BoolArray]]:
    """Yield the name, label and successes of each rate that `decisions` determine."""
    if dataset.has_badges:
        first_index, top_index = len(dataset.badges) - len(dataset.positive), len(dataset.badges) - 1
        names = {index: f"badge_{index}" for index in range(first_index, top_index)}
        for index, name in (names | {top_index: "top_badge"} | {first_index: "overall"}).items():
            label = Message("gate.rate.badge", badges=dataset.badges[index:])
            yield name, label, decisions.badge_index >= index
    if decisions.rank is not None:
        yield "shortlist", Message("gate.rate.shortlist", top_k=dataset.top_k), decisions.rank < dataset.top_k
    if dataset.pool != "scored":
        return
    yield "scored", Message("gate.rate.scored"), decisions.is_scored
    if decisions.rank is not None:
        job_sizes = np.diff(find_run_bounds(rows.job_index))
        for percent in TOP_PERCENTS:
            limits = np.repeat(np.ceil(job_sizes * percent / 100).astype(np.int32), job_sizes)
            label = Message("gate.rate.top_percent", percent=percent)
            yield f"top_{percent}_percent", label, decisions.rank < limits
