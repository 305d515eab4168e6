PYTHON ?= python3
BIN := .venv/bin
PYTEST := OMP_NUM_THREADS=1 $(BIN)/pytest -n 2 --dist loadgroup

.PHONY: run test test-slow check docs agents weights benchmarks constraints compiled

run: .venv/.product compiled
	$(BIN)/metaevo run
	@echo "To have these commands: . $(BIN)/activate"

test: .venv/.dev compiled
	$(PYTEST) -m "not slow"

test-slow: .venv/.dev compiled
	$(PYTEST) -m slow

check: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict
	$(BIN)/lint-imports

docs: .venv/.dev
	$(BIN)/python -m metaevo.cli.reference > docs/commands.md

agents: .venv/.dev compiled
	PYTHONPATH=tests $(BIN)/python -m frameworks.matrix

weights: .venv/.dev
	$(BIN)/python -m metaevo.research.intake.extraction.classifier
	$(BIN)/python -m metaevo.research.intake.extraction.work_wording

benchmarks: .venv/.dev compiled
	$(BIN)/python -m benchmarks

constraints: .venv/.dev
	$(BIN)/uv pip compile pyproject.toml --all-extras --universal --python-version 3.11 --no-header --no-annotate -q -o constraints.txt

# As an installed package is. Where Python writes no bytecode by itself, every command would compile the source again.
compiled: | $(BIN)/python
	@$(BIN)/python -m compileall -q metaevo flows tasks

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "metaevo needs Python 3.11 or later. Try: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv

.venv/.product: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing metaevo into .venv (once; a few minutes)"
	@$(BIN)/python -m pip install -q -c constraints.txt -e .
	@touch $@

.venv/.dev: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing metaevo and its development tools into .venv (once; a few minutes)"
	@$(BIN)/python -m pip install -q -c constraints.txt -e '.[dev]'
	@touch $@ .venv/.product
