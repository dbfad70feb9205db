PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready
# Leaves the stack as it found it: running, or stopped.
ON_STACK := $(PYTHON) compose/local/stack.py run --

.PHONY: demo test test-unit lint stack-up stack-down oracle chaos bench bench-scale lock

$(READY): pyproject.toml requirements.lock
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint requirements.lock --editable '.[dev]'
	touch $@

demo: $(READY)
	$(BIN)/rowsieve demo

# Most tests wait for a server, so several run at once. The chaos test restarts the broker, so it runs alone.
test: $(READY)
	$(ON_STACK) sh -c '$(BIN)/pytest -n 3 --dist worksteal --ignore tests/chaos && $(BIN)/pytest tests/chaos'

test-unit: $(READY)
	$(BIN)/pytest tests/unit $(ARGS)

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

stack-up:
	$(PYTHON) compose/local/stack.py up

stack-down:
	$(PYTHON) compose/local/stack.py down

oracle: $(READY)
	$(ON_STACK) $(BIN)/python -m tests.oracle $(ARGS)

chaos: $(READY)
	$(ON_STACK) $(BIN)/python -m tests.chaos $(ARGS)

bench: $(READY)
	$(ON_STACK) $(BIN)/python -m tests.bench $(ARGS)

bench-scale: $(READY)
	$(ON_STACK) $(BIN)/python -m tests.bench.scale $(ARGS)

lock:
	$(BIN)/pip list --format=freeze --exclude-editable --exclude pip --exclude setuptools > requirements.lock
