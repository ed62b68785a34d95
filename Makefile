# `make book` and `make test` set up .venv on first use. README.md has the same steps for Windows.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: book test lint benchmark clean

book: $(VENV)/has-book
	$(BIN)/minigrad book $(ARGS)

test: $(VENV)/has-dev
	$(BIN)/python -m pytest -q -n auto --maxprocesses 8 --dist worksteal $(ARGS)

lint: $(VENV)/has-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/minigrad doclint

benchmark: $(VENV)/has-dev
	$(BIN)/python -m pip install --quiet torch==2.13.0
	$(BIN)/python -m tests.benchmarks $(ARGS)

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("minigrad needs Python 3.11 or later: try make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/has-book: pyproject.toml | $(BIN)/pip
	$(BIN)/python -m pip install --editable ".[book]"
	@touch $@

$(VENV)/has-dev: pyproject.toml | $(BIN)/pip
	$(BIN)/python -m pip install --editable ".[book,dev]"
	@touch $@ $(VENV)/has-book

clean:
	rm -rf $(VENV) build dist
