PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin

.PHONY: demo test lint bench bench-checks notebooks

demo: $(VENV)/installed
	$(BIN)/trialwise demo

test: $(VENV)/installed-test
	$(BIN)/pytest -n auto

lint: $(VENV)/installed-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# Speed beside each peer. Needs TRIALWISE_REFERENCE_DATA for the real sessions.
bench: $(VENV)/installed-bench
	$(BIN)/python benchmarks/speed.py --cores 1
	$(BIN)/python benchmarks/speed.py --cores 2

# Scaling, the quality of the optimum, and the coverage of intervals.
bench-checks: $(VENV)/installed-bench
	$(BIN)/python benchmarks/scaling.py
	$(BIN)/python benchmarks/optimum.py
	$(BIN)/python benchmarks/coverage_auc.py
	$(BIN)/python benchmarks/coverage_cv.py

$(VENV)/installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/installed-%: $(VENV)/installed
	$(BIN)/pip install --quiet --editable ".[$*]"
	touch $@

# The examples as Jupyter notebooks, beside their sources.
notebooks: $(VENV)/installed-notebooks
	$(BIN)/jupytext --to ipynb examples/*.py
