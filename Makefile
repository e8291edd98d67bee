PYTHON ?= python3
VENV ?= .venv

# The tests start hundreds of processes, and without cached bytecode each would compile all that it imports.
unexport PYTHONDONTWRITEBYTECODE
# Or importing LiteLLM fetches prices from the network.
export LITELLM_LOCAL_MODEL_COST_MAP := True

BIN := $(VENV)/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check
INSTALL := $(PIP) --constraint constraints.txt --editable

.PHONY: $(shell awk -F : '/^[a-z-]+:/ { print $$1 }' $(MAKEFILE_LIST))

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "make %-14s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)
	@echo 'The tests and benchmarks take options in ARGS, as in: make test ARGS="-k routing"'

demo: $(VENV)/core.stamp ## Audit a generated fleet, with only the core dependencies
	@$(BIN)/fairmark demo

setup: $(VENV)/dev.stamp ## Install everything that the tests need

test: setup ## Run every check and every test
	@$(MAKE) --no-print-directory --jobs 2 types lint layers
	$(BIN)/pytest --numprocesses auto --dist worksteal $(ARGS)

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
	PYTHONPATH=tests $(BIN)/python -m release.reference
	PYTHONPATH=tests $(BIN)/python -m release.surface
	$(BIN)/python tests/claude_code/plugin.py

bench-speed: $(VENV)/bench.stamp ## Measure recording, routing and opening, beside their peers
	$(BIN)/python -m benchmarks.speed $(ARGS)

bench-fair: $(VENV)/bench.stamp ## Measure who gets restricted, and how soon
	$(BIN)/python -m benchmarks.fair $(ARGS)

bench-field: $(VENV)/bench.stamp ## Measure the same with sampled and late grades and runs of hard tasks; DATA adds real logs
	$(BIN)/python -m benchmarks.field $(DATA) $(ARGS)

bench-done: $(VENV)/core.stamp ## Measure routing around a dead provider, and with DATA at a price
	$(BIN)/python -m benchmarks.done $(DATA) $(ARGS)

bench-rollouts: $(VENV)/core.stamp ## Measure how rollouts end, and how soon
	$(BIN)/python -m benchmarks.rollouts $(ARGS)

bench-compare: $(VENV)/core.stamp ## Measure the verdicts, intervals and speed of compare; DATA adds real runs
	$(BIN)/python -m benchmarks.compare $(DATA) $(ARGS)

bench-years: $(VENV)/core.stamp ## Measure calls, memory and disk over ten simulated years, with and without pruning
	$(BIN)/python -m benchmarks.years $(ARGS)

bench-useful: $(VENV)/core.stamp ## Measure routing and prediction, on the folder DATA or on generated fleets
	$(BIN)/python -m benchmarks.useful $(DATA) $(ARGS)

bench-way-back: $(VENV)/core.stamp ## Measure how an agent gets its work back after a bad hour
	$(BIN)/python -m benchmarks.way_back $(ARGS)

bench-alarms: $(VENV)/core.stamp ## Measure the false-alarm rate beside the one that the policy names
	$(BIN)/python -m benchmarks.false_alarms $(ARGS)

bench-litellm: setup ## Measure LiteLLM's router with and without the plug-in: added time, and a dead provider
	PYTHONPATH=tests $(BIN)/python -m benchmarks.litellm $(ARGS)

bench-audit: $(VENV)/core.stamp ## Measure the time and memory of auditing a large file
	$(BIN)/python -m benchmarks.audit_scale $(ARGS)

bench-hook: setup ## Measure the Claude Code hook and the client, each as a new process
	$(BIN)/python -m benchmarks.hook

bench-http: setup ## Measure durable outcomes a second over HTTP, beside an empty route; needs wrk
	$(BIN)/python -m benchmarks.served $(ARGS)

bench-broker: setup ## Measure outcomes and penalties through RabbitMQ, on SQLite and PostgreSQL
	PYTHONPATH=tests $(BIN)/python -m benchmarks.broker $(ARGS)

bench-nodes: setup ## Measure nodes and fleets on PostgreSQL, beside bare inserts; needs wrk
	$(BIN)/python -m benchmarks.nodes $(ARGS)

simulate-faults: setup ## Run the simulator of faults on many seeds; ARGS="--seed N" repeats one
	PYTHONPATH=tests $(BIN)/python -m store.simulator $(ARGS)

constraints: | $(BIN)/pip ## Pin the newest release of every dependency
	$(PIP) uv # pip takes many minutes to resolve the frameworks
	{ echo '# The releases that the tests ran on. `make constraints` rewrites this file.'; \
	  $(BIN)/uv pip compile --quiet --no-header --no-annotate --universal --python-version 3.11 --extra dev pyproject.toml; \
	} > constraints.new && mv constraints.new constraints.txt

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Fairmark needs Python 3.11 or newer. Name one: make PYTHON=python3.12")'
	$(PYTHON) -m venv $(VENV)

# The command is newer than a stamp after a plain `pip install .`, which leaves a copy that does not follow the source.
INPUTS := pyproject.toml constraints.txt $(wildcard $(BIN)/fairmark)

$(VENV)/core.stamp: $(INPUTS) | $(BIN)/pip
	@echo "Installing Fairmark in $(VENV)"
	@$(INSTALL) .
	@touch $@

$(VENV)/dev.stamp: $(INPUTS) | $(BIN)/pip
	@echo "Installing the development tools in $(VENV). This takes a few minutes."
	@$(INSTALL) '.[dev]' --no-compile
	@touch $@ $(VENV)/core.stamp

$(VENV)/bench.stamp: $(VENV)/core.stamp
	$(PIP) 'pip>=25.1' # the first to install dependency groups
	$(PIP) --group bench
	@touch $@
