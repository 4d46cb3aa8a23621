PYTHON ?= python3
BIN := .venv/bin
READY := .venv/ready

.PHONY: setup demo test servers docs sweep lint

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

servers: $(READY)
	npm install --silent --prefix examples/team_drive
	$(BIN)/uv venv --quiet --allow-existing --python $(BIN)/python .venv/git-server
	$(BIN)/python -m pip --python .venv/git-server install --quiet mcp-server-git==2026.10.19
	PATH="$$PATH:$$PWD/examples/team_drive/node_modules/.bin:$$PWD/.venv/git-server/bin" \
		BACKDROP_REAL_SERVERS=1 $(BIN)/python -m pytest tests/servers/test_real_servers.py

docs: $(READY)
	$(BIN)/python -m tests.docs $(PAGES)

sweep: $(READY)
	$(BIN)/python -m tests.suites.sweep

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
