# Needs only Python 3.11 or later. uv is installed under .cache/ unless it is on the PATH.
PYTHON ?= python3
OWN_UV := .cache/uv/bin/uv
UV := $(or $(shell command -v uv),$(OWN_UV))
# --inexact keeps whatever else is installed, such as the benchmarks' peers.
SYNC := $(UV) sync --frozen --inexact
BIN := .venv/bin
# The tests of packaging call uv too.
export PATH := $(PATH):$(CURDIR)/$(dir $(OWN_UV))

.PHONY: help install dev bench demo test lint kafka

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z]+:.*## / {printf "make %-8s %s\n", $$1, $$2}' Makefile

demo: install ## Show the whole loop on a small sample
	$(BIN)/lmstream demo

test: dev ## Run the tests; those whose server is missing are skipped
	$(BIN)/pytest $(ARGS)

lint: dev ## Check style, types and the borders between packages
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

kafka: dev ## Run Apache Kafka on 127.0.0.1:9092 until Ctrl-C; needs Java 17 and Maven
	$(BIN)/python -m tests.servers.kafka

install: $(UV) ## Set up .venv with lmstream, as uv.lock pins it
	$(SYNC) --no-dev

dev: $(UV) ## The same, with the tools for tests
	$(SYNC)

bench: $(UV) ## The same, with the benchmarks' peers; needs a C++ compiler
	$(SYNC) --group bench

$(OWN_UV):
	$(PYTHON) -m venv .cache/uv
	.cache/uv/bin/pip install --quiet uv
