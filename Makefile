PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready

.PHONY: demo test test-unit lint stack-up stack-down oracle chaos bench bench-scale lock

$(READY): pyproject.toml requirements.lock
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint requirements.lock --editable '.[dev]'
	touch $@

demo: $(READY)
	$(BIN)/rowsieve demo

# Leaves the stack as it found it: running, or stopped.
test: $(READY)
	$(PYTHON) compose/local/stack.py run -- $(BIN)/pytest $(ARGS)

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
	$(PYTHON) compose/local/stack.py run -- $(BIN)/python -m tests.oracle $(ARGS)

chaos: $(READY)
	$(PYTHON) compose/local/stack.py run -- $(BIN)/python -m tests.chaos $(ARGS)

bench: $(READY)
	$(PYTHON) compose/local/stack.py run -- $(BIN)/python -m tests.bench $(ARGS)

bench-scale: $(READY)
	$(PYTHON) compose/local/stack.py run -- $(BIN)/python -m tests.bench.scale $(ARGS)

lock:
	$(BIN)/pip list --format=freeze --exclude-editable --exclude pip --exclude setuptools > requirements.lock
