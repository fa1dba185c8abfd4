# Each target sets up what it needs in a virtual environment. Only Python 3.11+ and make are required.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet
# Tests run side by side, so each keeps to one thread.
PYTEST := OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/python -m pytest
INSPECT_TESTS := tests/readers/formats/test_inspect_extra.py

.PHONY: demo test test-llm test-model test-inspect lint

demo: $(VENV)/.package
	$(BIN)/agreement demo

test: $(VENV)/.test
	$(PYTEST) -m "not llm" -n auto --maxprocesses 4 --dist loadfile --ignore $(INSPECT_TESTS)

test-llm: $(VENV)/.llm
	$(PYTEST) -m llm tests --ignore $(INSPECT_TESTS)

# With VENV and PYTHON set, this tries the rater model on another Python, and so on another PyMC and ArviZ.
test-model: $(VENV)/.model
	$(PYTEST) tests/bayes agreement/bayes

# Apart, because Inspect brings some fifty packages.
test-inspect: $(VENV)/.model
	$(INSTALL) --editable ".[inspect]"
	$(PYTEST) $(INSPECT_TESTS)

lint: $(VENV)/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(VENV)/.pip:
	$(PYTHON) -m venv $(VENV)
	$(INSTALL) "pip>=25.1"
	touch $@

$(VENV)/.package: pyproject.toml $(VENV)/.pip
	$(INSTALL) --editable .
	touch $@

$(VENV)/.test: pyproject.toml $(VENV)/.pip
	$(INSTALL) --editable ".[verify,judge]" --group test
	touch $@

$(VENV)/.model: pyproject.toml $(VENV)/.pip
	$(INSTALL) --editable . --group runner
	touch $@

$(VENV)/.llm: $(VENV)/.test
	$(INSTALL) --editable ".[local]" --group llm
	touch $@

$(VENV)/.lint: $(VENV)/.test
	$(INSTALL) --group lint
	touch $@
