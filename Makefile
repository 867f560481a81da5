PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.installed
# A pytest marker expression. `make test MARKERS=` also runs the slow tests.
MARKERS ?= not slow
# The parts that `make bench` runs, such as PARTS=targets. All by default.
PARTS ?=

.PHONY: demo test lint schemas bench calibration race-estimates

demo: $(READY)
	$(BIN)/bias-audit demo --out out

test: lint
	$(BIN)/pytest -q -n auto -m '$(MARKERS)'

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --num-workers auto
	$(BIN)/lint-imports

schemas: $(READY)
	$(BIN)/python -m tests.test_schemas

bench: $(READY)
	$(BIN)/python -m pip install --quiet --editable '.[bench]'
	$(BIN)/python -m benchmarks.speed $(PARTS)

calibration: $(READY)
	$(BIN)/python -m benchmarks.calibration

race-estimates: $(READY)
	$(BIN)/python -m benchmarks.race_estimates

$(READY): pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	$(BIN)/python -m compileall -q audit
	touch $@
