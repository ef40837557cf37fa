PYTHON ?= python3
VENV ?= .venv
LOWEST ?= .venv-lowest
BIN = $(VENV)/bin

.PHONY: demo test test-lowest lint bench bench-checks notebooks

demo: $(VENV)/installed
	$(BIN)/trialwise demo

test: $(VENV)/installed-test
	$(BIN)/pytest -n auto

# A quick part of the tests, with each dependency at the lowest version that pyproject.toml allows.
test-lowest: $(LOWEST)/installed
	$(LOWEST)/bin/pytest -n auto tests/metrics/test_auc.py tests/readers/test_tables.py tests/terms \
		tests/analysis/test_decisions.py tests/analysis/test_choice_studies.py tests/test_study.py \
		tests/store/test_folder.py tests/store/test_stored_versions.py

lint: $(VENV)/installed-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# Speed beside each peer. Needs TRIALWISE_REFERENCE_DATA for the real sessions.
bench: $(VENV)/installed-bench
	$(BIN)/python benchmarks/speed.py --cores 1
	$(BIN)/python benchmarks/speed.py --cores 2

# Scaling, the quality of the optima, the coverage of intervals, the verdicts and the checks on clocks.
bench-checks: $(VENV)/installed-bench
	$(BIN)/python benchmarks/scaling.py
	$(BIN)/python benchmarks/optimum.py
	$(BIN)/python benchmarks/coverage_auc.py
	$(BIN)/python benchmarks/coverage_cv.py
	$(BIN)/python benchmarks/coverage_fits.py
	$(BIN)/python benchmarks/coverage_animals.py
	$(BIN)/python benchmarks/coverage_contrasts.py
	$(BIN)/python benchmarks/coverage_cutoffs.py
	$(BIN)/python benchmarks/verdicts.py
	$(BIN)/python benchmarks/optimum_states.py
	$(BIN)/python benchmarks/clocks.py

$(VENV)/installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --editable .
	touch $@

$(LOWEST)/installed: pyproject.toml
	$(PYTHON) -m venv $(LOWEST)
	sed -n '/^dependencies/,/^]/s/ *"\(.*\)>=\([0-9.]*\).*/\1==\2/p' pyproject.toml >$(LOWEST)/pins.txt
	$(LOWEST)/bin/pip install --quiet --constraint $(LOWEST)/pins.txt --editable . \
		hypothesis openpyxl polars pynwb pytest pytest-xdist scikit-learn statsmodels
	touch $@

$(VENV)/installed-%: $(VENV)/installed
	$(BIN)/pip install --quiet --editable ".[$*]"
	touch $@

# The examples as Jupyter notebooks, beside their sources.
notebooks: $(VENV)/installed-notebooks
	$(BIN)/jupytext --to ipynb examples/*.py
