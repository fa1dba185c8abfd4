# Each target sets up what it needs in a virtual environment. Only Python 3.11+ and make are required,
# and micromamba for test-llm and test-oldest.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet
# Tests run side by side, so each keeps to one thread.
PYTEST = OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/python -m pytest
INSPECT_TESTS := tests/readers/formats/test_inspect_extra.py
LLAMA := .venv-llama
OLDEST := .venv-oldest
# What leans hardest on each library. The whole suite would take too long a second time.
OLDEST_TESTS := tests/promises tests/snapshots tests/readers/sources tests/reporting/test_formats.py tests/reporting/test_worksheet.py \
	tests/probing/test_probe.py::test_from_the_commands_to_the_report \
	tests/app/test_server.py tests/judges/test_prompts.py tests/judges/backends/test_hosted.py \
	tests/judges/backends/test_local.py::test_batched_scores_equal_one_by_one_scores \
	tests/judges/backends/test_local.py::test_batched_replies_equal_one_by_one_replies \
	tests/judges/tuning/test_tune.py::test_tuning_a_tiny_model_raises_held_out_agreement

.PHONY: app demo docs test test-app test-docs test-llm test-oldest test-model test-inspect lint hooks

demo: $(VENV)/.package
	$(BIN)/agreement demo

app: $(VENV)/.app
	$(BIN)/agreement app

test: $(VENV)/.test
	$(PYTEST) -m "not llm and not example" -n auto --maxprocesses 4 --dist loadfile --ignore $(INSPECT_TESTS) \
		--ignore tests/app

test-app: $(VENV)/.test
	$(PYTEST) -n 2 tests/app

docs: $(VENV)/.docs
	$(BIN)/sphinx-build --quiet --fail-on-warning --fresh-env docs build/docs
	@echo "Open build/docs/index.html"

test-docs: $(VENV)/.test docs
	$(PYTEST) -m "example and not llm" tests/manual

test-llm: $(VENV)/.llm $(LLAMA)/bin/llama-server
	LLAMA_SERVER=$(abspath $(LLAMA))/bin/llama-server $(PYTEST) -m llm tests --ignore $(INSPECT_TESTS)

# Every dependency at exactly its declared lower bound. The released JSON names the checking packages' versions.
test-oldest: BIN := $(OLDEST)/bin
test-oldest: $(OLDEST)/.installed
	$(PYTEST) $(OLDEST_TESTS) -k "not json_results_hold"

# With VENV and PYTHON set, this tries the rater model on another Python, and so on another PyMC and ArviZ,
# and the snapshots on the newest libraries.
test-model: $(VENV)/.model
	$(PYTEST) tests/bayes agreement/bayes tests/snapshots

# Apart, because Inspect brings some fifty packages.
test-inspect: $(VENV)/.model
	$(INSTALL) --editable ".[inspect]" openpyxl
	$(PYTEST) $(INSPECT_TESTS)

lint: $(VENV)/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

hooks: $(VENV)/.lint
	$(BIN)/pre-commit install

$(VENV)/.pip:
	$(PYTHON) -m venv $(VENV)
	$(INSTALL) "pip>=25.1"
	touch $@

$(VENV)/.package: pyproject.toml $(VENV)/.pip
	$(INSTALL) --editable .
	touch $@

$(VENV)/.app: pyproject.toml $(VENV)/.pip
	$(INSTALL) --editable ".[app]"
	touch $@

$(VENV)/.test: pyproject.toml $(VENV)/.pip
	$(INSTALL) --editable ".[verify,judge,app]" --group test
	touch $@

$(VENV)/.docs: $(VENV)/.package
	$(INSTALL) --group docs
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

$(LLAMA)/bin/llama-server:
	micromamba create -y -q -p $(abspath $(LLAMA)) -c conda-forge "llama.cpp=*=cpu*"

# torch comes from conda-forge, which has old builds for the CPU alone.
$(OLDEST)/.installed: pyproject.toml
	rm -rf $(OLDEST)
	micromamba create -y -q -p $(abspath $(OLDEST)) -c conda-forge python=3.11 pip \
		"pytorch==$$(sed -n 's/.*"torch>=\([0-9.]*\)".*/\1/p' $<)[build=cpu_generic*]"
	grep -Eo '"[a-z0-9-]+>=[0-9.]+' $< | tr -d '"' | sed 's/>=/==/' > $(OLDEST)/bounds.txt
	$(OLDEST)/bin/python -m pip install --quiet uv
	$(OLDEST)/bin/uv pip install --quiet --python $(OLDEST)/bin/python --constraints $(OLDEST)/bounds.txt \
		--editable ".[verify,judge,local,app]" --group test
	touch $@
