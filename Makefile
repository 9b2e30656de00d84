PYTHON ?= python3
BIN := .venv/bin
STORE ?= demo.db

.PHONY: install workbench demo test lint benchmark neo4j-start neo4j-stop

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python --constraint constraints.txt --editable ".[dev]"
	touch $@

demo: install
	$(BIN)/kg build examples/documents --llm local --embed local --store "$(STORE)"
	$(BIN)/kg export --format text --store "$(STORE)"
	$(BIN)/kg ask "Who leads the company that bought Norvik Marine?" --llm local --store "$(STORE)"
	@echo; echo "To open the workbench in your browser, run: $(BIN)/kg serve --llm local --store $(STORE)"

# Only work on the browser's code needs Node. The bundle is committed.
workbench: workbench/node_modules
	cd workbench && npm run build

workbench/node_modules: workbench/package-lock.json
	cd workbench && npm ci --no-audit --no-fund
	touch $@

# Real models want both cores, so their tests run alone.
test: install
	$(BIN)/pytest -q -n 2 --dist loadgroup -m "not model"
	$(BIN)/pytest -q -m model

lint: install workbench/node_modules
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	cd workbench && npm run lint

benchmark: install
	$(BIN)/python benchmarks/speed.py

neo4j-start: install
	@$(BIN)/python scripts/neo4j_server.py start

neo4j-stop: install
	@$(BIN)/python scripts/neo4j_server.py stop
