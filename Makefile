PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-slurm lint

demo: .venv/installed
	$(BIN)/waitlens demo

test: .venv/dev-installed
	$(BIN)/pytest -n auto

# Starts a real Slurm on loopback. Needs root, and the packages named in with_slurm.sh.
test-slurm: .venv/dev-installed
	sh tests/collect/with_slurm.sh $(BIN)/pytest tests/collect/test_real_slurm.py

lint: .venv/dev-installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable .
	touch $@

.venv/dev-installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable '.[dev]'
	touch $@ .venv/installed
