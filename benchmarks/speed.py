"""Time whole processes against their rivals, within one run, and print the table for the docs."""

import argparse
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import psutil

from audit.resources import get_resource_directory
from benchmarks.inputs import TenantShape

STANDARD = TenantShape("Matching, 12.9M rows")
FLOW = TenantShape(
    "Applicant flow, 4M rows", 40_000, 3_076_923, 100, id_length=32, top_k=10, is_shuffled=True
)
TARGET_SHAPES = [
    shape.derive_shape(f"{shape.name}, {label}", suffix=label.lower())
    for shape in (STANDARD, FLOW)
    for label in ("Parquet", "CSV")
]
OTHER_SHAPES = [
    STANDARD.derive_shape("12.9M rows, shuffled", is_shuffled=True),
    STANDARD.derive_shape("12.9M rows, all scores tied", is_tied=True),
    STANDARD.derive_shape("12.9M rows, ids of 120 characters", id_length=120),
    TenantShape("100,000 jobs of 20 rows", 100_000, 400_000, 20, top_k=5),
    TenantShape("One job of 10M rows", 1, 10_000_000, 10_000_000),
]
# A base shape, and the same with one feature each.
MEDIUM = TenantShape("2M rows, 1M candidates", 4000, 1_000_000, 500, "csv", 16, top_k=50)
FEATURE_SHAPES = [
    MEDIUM.derive_shape("Names and ZIPs", has_names=True),
    MEDIUM.derive_shape("Timestamps and job categories", has_dates=True),
    MEDIUM.derive_shape("Outcomes and stages", has_outcomes=True),
    MEDIUM.derive_shape("A column with quoted line breaks", has_notes=True),
    MEDIUM.derive_shape("60 unused columns", unused_column_count=60),
]
WORKBOOK = TenantShape("200,000 rows, .xlsx", 400, 100_000, 500, "xlsx", top_k=50)
SMALL_TENANTS = 200
PROGRAMS_FILE = Path(__file__).with_name("programs.py")
# A program that has run this long is not run again.
MAX_TOTAL_SECONDS = 30


@dataclass(frozen=True)
class Cost:
    seconds: float
    gigabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.gigabytes:.2f} GB"


def measure_process(command: list[str]) -> Cost:
    """Wall time, and the peak of the resident memory of the process and its children together."""
    started, peak = time.perf_counter(), 0
    with psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        processes, poll_count = [process], 0
        while process.poll() is None:
            with suppress(psutil.Error):
                if poll_count % 10 == 0:
                    processes = [process, *process.children(recursive=True)]
                peak = max(peak, sum(member.memory_info().rss for member in processes))
            poll_count += 1
            time.sleep(0.02)
    if process.returncode:
        sys.exit(f"Failed: {' '.join(command)}")
    return Cost(time.perf_counter() - started, peak / 1e9)


class BenchmarkRunner:
    def __init__(self, root: Path, repeats: int) -> None:
        self.root, self.repeats, self.output_directory = root, repeats, root / "out"
        self.measure_program = cache(self._measure_program)
        self.measure_audit = cache(self._measure_audit)

    def measure_commands(self, *commands: Sequence[object]) -> list[Cost]:
        """Run `commands` in turn, so that a change in the machine's speed affects all of them."""
        rounds: list[list[Cost]] = []
        while len(rounds) < self.repeats and sum(costs[0].seconds for costs in rounds) < MAX_TOTAL_SECONDS:
            rounds.append([])
            for command in commands:
                if "--out" in command:
                    shutil.rmtree(self.output_directory, ignore_errors=True)
                rounds[-1].append(measure_process([sys.executable, *map(str, command)]))
        return [
            Cost(statistics.median(cost.seconds for cost in costs), max(cost.gigabytes for cost in costs))
            for costs in zip(*rounds, strict=True)
        ]

    def build_audit_command(self, config: Path, *options: str) -> list[object]:
        return ["-m", "audit", "run", config, "--out", self.output_directory, *options]

    def _measure_program(self, name: str, directory: Path) -> Cost:
        return self.measure_commands([PROGRAMS_FILE, name, directory])[0]

    def _measure_audit(self, config: Path, *options: str) -> Cost:
        return self.measure_commands(self.build_audit_command(config, *options))[0]

    def measure_json_run(self, shape: TenantShape) -> Cost:
        return self.measure_audit(shape.ensure_directory(self.root) / "audit.toml", "--format", "json")


type TableRow = tuple[str, Cost, str, Cost, str]


def format_speedup(work: str, cost: Cost, rival: str, rival_cost: Cost) -> TableRow:
    return work, cost, rival, rival_cost, f"{rival_cost.seconds / cost.seconds:.1f}x as fast"


def format_time_ratio(work: str, cost: Cost, rival: str, rival_cost: Cost) -> TableRow:
    return work, cost, rival, rival_cost, f"{cost.seconds / rival_cost.seconds:.2f}x the time"


def compare_with_polars(runner: BenchmarkRunner, shape: TenantShape) -> TableRow:
    directory = shape.ensure_directory(runner.root)
    cost, polars_cost = runner.measure_commands(
        runner.build_audit_command(directory / "audit.toml", "--format", "json"),
        [PROGRAMS_FILE, "run_polars_script", directory],
    )
    return format_time_ratio(shape.name, cost, "Polars script", polars_cost)


def measure_targets(runner: BenchmarkRunner) -> Iterator[TableRow]:
    return (compare_with_polars(runner, shape) for shape in TARGET_SHAPES)


def measure_shapes(runner: BenchmarkRunner) -> Iterator[TableRow]:
    return (compare_with_polars(runner, shape) for shape in OTHER_SHAPES)


def measure_outputs(runner: BenchmarkRunner) -> Iterator[TableRow]:
    for shape in TARGET_SHAPES[::2]:
        cost = runner.measure_audit(shape.ensure_directory(runner.root) / "audit.toml")
        yield format_time_ratio(
            f"{shape.name}, all four outputs", cost, "JSON only", runner.measure_json_run(shape)
        )


def measure_tenfold(runner: BenchmarkRunner) -> Iterator[TableRow]:
    for shape in TARGET_SHAPES:
        # The matching tenant scores the same people for more jobs.
        candidate_count = shape.candidate_count * (10 if shape.is_shuffled else 1)
        larger = shape.derive_shape(
            f"{shape.name}, times 10", job_count=10 * shape.job_count, candidate_count=candidate_count
        )
        yield format_time_ratio(
            larger.name, runner.measure_json_run(larger), "a tenth of it", runner.measure_json_run(shape)
        )


def measure_features(runner: BenchmarkRunner) -> Iterator[TableRow]:
    workbook_as_csv = WORKBOOK.derive_shape("200,000 rows, CSV", suffix="csv")
    for shape, base in [*((shape, MEDIUM) for shape in FEATURE_SHAPES), (WORKBOOK, workbook_as_csv)]:
        yield format_time_ratio(
            shape.name, runner.measure_json_run(shape), base.name, runner.measure_json_run(base)
        )


def measure_entry_points(runner: BenchmarkRunner) -> Iterator[TableRow]:
    for shape in TARGET_SHAPES[::2]:
        directory = shape.ensure_directory(runner.root)
        costs = {
            "`check`": runner.measure_commands(["-m", "audit", "check", directory / "audit.toml"])[0],
            "`evaluate` on paths": runner.measure_program("evaluate_files", directory),
            "`evaluate` on frames, loading included": runner.measure_program("evaluate_frames", directory),
        }
        for label, cost in costs.items():
            yield format_time_ratio(f"{shape.name}, {label}", cost, "`run`", runner.measure_json_run(shape))


def measure_pandas(runner: BenchmarkRunner) -> Iterator[TableRow]:
    shape = TARGET_SHAPES[0]
    for rival, program in {
        "pandas script": "run_pandas_script",
        "with Fairlearn": "run_fairlearn_script",
    }.items():
        rival_cost = runner.measure_program(program, shape.ensure_directory(runner.root))
        yield format_speedup(shape.name, runner.measure_json_run(shape), rival, rival_cost)


def measure_names(runner: BenchmarkRunner) -> Iterator[TableRow]:
    directory = TenantShape("1M people", 1, 1_000_000, 1_000_000, has_names=True).ensure_directory(
        runner.root
    )
    cost, rival_cost = (runner.measure_program(name, directory) for name in ("infer_groups", "run_surgeo"))
    yield format_speedup("Race and gender for 1M people", cost, "surgeo 1.1.2, race only", rival_cost)


def measure_demo(runner: BenchmarkRunner) -> Iterator[TableRow]:
    cost = runner.measure_audit(
        get_resource_directory("configs") / "demo.toml",
        "--tenant",
        "biased",
        "--period",
        "p",
        "--format",
        "pdf,html",
    )
    floor = runner.measure_program("run_weasyprint", runner.output_directory / "biased/p")
    yield format_time_ratio("A demo tenant, to PDF", cost, "imports and WeasyPrint alone", floor)


def measure_batch(runner: BenchmarkRunner) -> Iterator[TableRow]:
    shapes = [TenantShape(f"small/{n}", 8, 600 + n, 300, "csv", top_k=50) for n in range(SMALL_TENANTS)]
    config = runner.root / "small.toml"
    config.write_text(
        "".join(
            (shape.ensure_directory(runner.root) / "audit.toml")
            .read_text()
            .replace("bench", f"t{n}")
            .replace('= "', f'= "small/{n}/')
            for n, shape in enumerate(shapes)
        )
    )
    for outputs, formats in {"to JSON": "json", "all four outputs": "pdf,html,json,xlsx"}.items():
        two, one = (runner.measure_audit(config, "--workers", n, "--format", formats) for n in "21")
        yield format_speedup(f"{SMALL_TENANTS} small tenants, {outputs}, two workers", two, "one worker", one)


PARTS: dict[str, Callable[[BenchmarkRunner], Iterator[TableRow]]] = {
    part.__name__.removeprefix("measure_"): part
    for part in (
        measure_targets,
        measure_outputs,
        measure_tenfold,
        measure_shapes,
        measure_features,
        measure_entry_points,
        measure_pandas,
        measure_names,
        measure_demo,
        measure_batch,
    )
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}; all by default")
    parser.add_argument("--repeats", type=int, default=3, help="the median is shown")
    parser.add_argument("--data", type=Path, default=Path(tempfile.gettempdir()) / "bias-audit-bench")
    arguments = parser.parse_args()
    runner = BenchmarkRunner(arguments.data, arguments.repeats)
    print("| Work | bias-audit | Against | Its cost | Ratio |\n|---|---|---|---|---|")
    for part in arguments.parts or PARTS:
        for row in PARTS[part](runner):
            print(f"| {' | '.join(map(str, row))} |", flush=True)


if __name__ == "__main__":
    main()
