PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

# scikit-learn 1.10 needs Python 3.12+. Empty if there is none.
NEW_PYTHON ?= $(shell for python in $(PYTHON) python3.12 python3.13 python3.14 \
	$$(pyenv root 2>/dev/null)/versions/3.1[2-9]*/bin/python; do \
	$$python -c 'import sys; assert sys.version_info >= (3, 12)' 2>/dev/null \
	&& echo $$python && break; done)
WITH_NEW_PYTHON = $(MAKE) VENV=$(VENV)-new PYTHON=$(NEW_PYTHON)

KERNEL_TESTS := $(addprefix tests/,tree ensemble inputs diagnostics files/models)
SCIKIT_LEARN_TESTS := $(KERNEL_TESTS) tests/files/onnx tests/cli tests/docs

.PHONY: demo test test-bounds test-install test-new-python lint api bench run-benchmarks

demo: $(VENV)/.has-package
	$(BIN)/ensembla fit examples/penguins.csv --target species -o penguins.ensembla
	$(BIN)/ensembla predict penguins.ensembla examples/penguins.csv --proba --keep species -o predictions.csv
	@head -n 6 predictions.csv

# The test processes fill the cores, so their threads would only wait for each other. Files go in
# their own order, since xdist's would leave those with a few slow tests for last.
THREADS ?= OMP_NUM_THREADS=1
test: $(VENV)/.has-test
	$(THREADS) $(BIN)/pytest -q -n auto --maxprocesses 4 --dist loadfile --no-loadscope-reorder $(ARGS)

# Compiled code checks no index unless it is told to. This run uses every thread, as users do.
test-bounds:
	NUMBA_BOUNDSCHECK=1 $(MAKE) test THREADS= ARGS="$(KERNEL_TESTS)"

test-install: $(VENV)/.has-test
	$(BIN)/pytest -q -m install

test-new-python:
	$(if $(NEW_PYTHON),$(WITH_NEW_PYTHON) test ARGS="$(SCIKIT_LEARN_TESTS)",@echo "Skipped: no Python 3.12+.")

lint: $(VENV)/.has-test $(VENV)/.has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

api: $(VENV)/.has-test
	$(BIN)/python docs/make_api.py

bench:
	$(if $(NEW_PYTHON),,$(error The benchmarks need Python 3.12+; name one with NEW_PYTHON=))
	$(WITH_NEW_PYTHON) run-benchmarks

run-benchmarks: $(VENV)/.has-bench
	$(BIN)/python -m benchmarks $(ARGS)

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.has-package: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e .
	@touch $@

$(VENV)/.has-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e ".[$*]"
	@touch $@
