# Each target makes the virtual environment that it needs.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test bench performance lint

demo: $(VENV)/has-tables
	$(BIN)/vowels demo

test: $(VENV)/has-test
	$(BIN)/pytest $(ARGS)

# Where these two are set, they slow NumPy down and so flatter us.
bench: $(VENV)/has-bench
	env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE $(BIN)/pytest --benchmark-only $(ARGS)

performance: export LPCORE_REPORT = 1
performance: bench

lint: $(VENV)/has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/has-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@
