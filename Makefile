PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint platform-test bench workflows

demo: .venv/.base
	$(BIN)/hookwright demo

test: .venv/.dev
	$(BIN)/pytest -q -n auto

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

platform-test: .venv/.dev
	$(BIN)/pytest -q tests/platforms

$(BIN)/python:
	$(PYTHON) -m venv .venv

# An editable install copies schemas/, so a change there needs a new install.
INSTALLED := pyproject.toml $(shell find schemas -type f)

.venv/.base: $(INSTALLED) | $(BIN)/python
	$(BIN)/pip install -q -e .
	touch $@

.venv/.dev: $(INSTALLED) | $(BIN)/python
	$(BIN)/pip install -q -e '.[dev]'
	touch $@ .venv/.base
