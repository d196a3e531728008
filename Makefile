PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin

.PHONY: install quickstart test lint

install: .venv/.installed

.venv/.installed: pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --editable ".[dev,demo,onnx]"
	touch $@

quickstart: install
	$(BIN)/vltk train quickstart

test: install
	$(BIN)/python -m pytest

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
