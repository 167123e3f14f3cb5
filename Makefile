PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: setup demo test lint format reference wheel check-wheel check-cluster

setup: $(VENV)/installed

$(VENV)/installed: pyproject.toml $(wildcard startup/*.*)
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@

demo: setup
	$(BIN)/fsevo

test: setup
	$(BIN)/pytest --numprocesses logical --maxprocesses 4 --dist loadfile

lint: setup
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

format: setup
	$(BIN)/ruff check --fix-only
	$(BIN)/ruff format

reference: setup
	$(BIN)/python docs/reference.py > docs/reference.md

wheel: setup
	rm -f dist/fsevo-*.whl
	$(BIN)/python -m build --wheel --no-isolation

check-wheel: wheel
	.ci/check-wheel $(VENV) dist/fsevo-*.whl

check-cluster: setup
	$(BIN)/python -m experiments.cluster
