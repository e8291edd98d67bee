PYTHON ?= python3
VENV ?= .venv

BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt --editable

.PHONY: bench-speed bench-broker help demo setup test lint types layers format reference constraints bench-http bench-nodes bench-fair bench-useful bench-way-back bench-alarms bench-hook

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "make %-14s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

demo: $(VENV)/core.stamp ## Audit a generated fleet, with only the core dependencies
	@$(BIN)/fairmark demo

setup: $(VENV)/dev.stamp ## Install everything that the tests need

test: setup ## Run every check and every test
	@$(MAKE) --no-print-directory --jobs 2 types lint layers
	$(BIN)/pytest --numprocesses auto

lint: setup ## Check style and formatting
	$(BIN)/ruff check
	$(BIN)/ruff format --check

types: setup ## Check types
	$(BIN)/mypy

layers: setup ## Check that imports point down only
	$(BIN)/lint-imports

format: setup ## Format the code, and mend what ruff can
	$(BIN)/ruff check --fix --exit-zero --quiet
	$(BIN)/ruff format

reference: setup ## Rewrite the parts of the manual that are generated
	$(BIN)/python tests/cli/reference.py
	$(BIN)/python tests/client/shapes.py
	$(BIN)/python tests/drawings.py
	$(BIN)/python tests/claude_code/plugin.py

bench-speed: $(VENV)/bench.stamp ## Measure recording, routing and opening, beside their peers
	$(BIN)/python -m benchmarks.speed $(ARGS)

bench-fair: $(VENV)/bench.stamp ## Measure who gets restricted, and how soon; options go in ARGS
	$(BIN)/python -m benchmarks.fair $(ARGS)

bench-useful: $(VENV)/core.stamp ## Measure routing and prediction, on the folder DATA or on generated fleets
	$(BIN)/python -m benchmarks.useful $(DATA) $(ARGS)

bench-way-back: $(VENV)/core.stamp ## Measure how an agent gets its work back after a bad hour
	$(BIN)/python -m benchmarks.way_back $(ARGS)

bench-alarms: $(VENV)/core.stamp ## Measure the false-alarm rate beside the one that the policy names
	$(BIN)/python -m benchmarks.false_alarms $(ARGS)

bench-hook: $(VENV)/dev.stamp ## Measure the Claude Code hook and the client, each as a new process
	$(BIN)/python -m benchmarks.hook

bench-http: setup ## Measure durable outcomes a second over HTTP, beside an empty route; needs wrk
	$(BIN)/python -m benchmarks.served $(ARGS)

bench-broker: setup ## Measure outcomes and penalties through RabbitMQ, on SQLite and PostgreSQL
	PYTHONPATH=tests $(BIN)/python -m benchmarks.broker $(ARGS)

bench-nodes: setup ## Measure nodes and fleets on PostgreSQL, beside bare inserts; needs wrk
	$(BIN)/python -m benchmarks.nodes $(ARGS)

constraints: | $(BIN)/pip ## Pin the newest release of every dependency
	$(BIN)/python -m pip install --quiet --disable-pip-version-check uv # pip takes many minutes to resolve the frameworks
	{ echo '# The releases that the tests ran on. `make constraints` rewrites this file.'; \
	  $(BIN)/uv pip compile --quiet --no-header --no-annotate --python $(BIN)/python --extra dev pyproject.toml; \
	} > constraints.new && mv constraints.new constraints.txt

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Fairmark needs Python 3.11 or newer. Name one: make PYTHON=python3.12")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/core.stamp: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) .
	@touch $@

$(VENV)/dev.stamp: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) '.[dev]'
	@touch $@ $(VENV)/core.stamp

$(VENV)/bench.stamp: $(VENV)/core.stamp
	$(BIN)/python -m pip install --quiet 'pip>=25.1' # the first to install dependency groups
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --group bench
	@touch $@
