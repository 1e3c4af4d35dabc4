PYTHON ?= python3
BIN := .venv/bin
CORE := $(shell find otelconv/core -name '*.py')

.PHONY: install demo test test-uncompiled test-integration lint format manifests dist clean

install: .venv/.installed

demo: .venv/.installed
	@mkdir -p build/demo
	$(BIN)/otelconv inspect examples/rollout
	$(BIN)/otelconv convert examples/rollout -o build/demo/logs.jsonl --traces build/demo/traces.jsonl
	@echo "The records are in build/demo/logs.jsonl, and the spans in build/demo/traces.jsonl."
	@echo "To see the rollout in a running Jaeger: $(BIN)/otelconv send examples/rollout --endpoint localhost:4318 --no-logs"
	@echo "and open http://localhost:16686/trace/d501192d01c6cccb80014446401ee858"
	@echo "For slow requests and failed reconciles: $(BIN)/otelconv inspect examples/logs"

test: .venv/.tools
	$(BIN)/pytest -q --ignore tests/integration

# Installs the sdist as a machine without a C compiler would, and runs the core's tests on that.
test-uncompiled: .venv/.tools
	rm -rf build/uncompiled
	$(BIN)/python -m build --sdist --outdir build/uncompiled
	CC=false $(BIN)/pip install --quiet --no-deps --no-cache-dir --target build/uncompiled/site build/uncompiled/*.tar.gz
	PYTHONPATH=$(CURDIR)/build/uncompiled/site $(BIN)/python -P -m otelconv --version | grep uncompiled
	PYTHONPATH=$(CURDIR)/build/uncompiled/site $(BIN)/pytest -q tests/core tests/mappings

test-integration: .venv/.tools peers
	OTELCONV_REQUIRE_PEERS=1 $(BIN)/pytest -q tests/integration

lint: .venv/.tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

format: .venv/.tools
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

manifests: .venv/.tools helm
	$(BIN)/python -m tests.chart

dist: .venv/.tools
	$(BIN)/python -m build

clean:
	rm -rf .venv build dist
	find otelconv -name '*.so' -delete

$(BIN)/pip:
	$(PYTHON) -m venv .venv

# The core is compiled in place, where a stale build would hide the source.
.venv/.installed: pyproject.toml setup.py $(CORE) | $(BIN)/pip
	find otelconv -name '*.so' -delete
	$(BIN)/pip install --quiet --editable .
	$(BIN)/python -m compileall -q otelconv mappings
	@touch $@

.venv/.tools: .venv/.installed
	$(BIN)/pip install --quiet 'pip>=25.1'
	$(BIN)/pip install --quiet --group dev
	@touch $@

include tests/peers/peers.mk
