PYTHON ?= python3
BIN := .venv/bin
READY := .venv/ready

.PHONY: setup demo test docs sweep lint

setup: $(READY)

$(READY): pyproject.toml requirements-dev.txt
	@$(PYTHON) -c 'import sys; sys.exit(0 if sys.version_info >= (3, 11) else \
		"Backdrop needs Python 3.11 or newer. Name one: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --requirement requirements-dev.txt --editable .
	@touch $@

demo: $(READY)
	$(BIN)/backdrop demo

test: $(READY)
	$(BIN)/python -m pytest --numprocesses 2 --dist loadfile

docs: $(READY)
	$(BIN)/python -m tests.docs $(PAGES)

sweep: $(READY)
	$(BIN)/python -m tests.suites.sweep

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
