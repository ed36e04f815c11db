PYTHON ?= python3
BIN := .venv/bin

# A redis-server from conda-forge goes here.
export PATH := $(PATH):$(CURDIR)/.venv/redis/bin

.PHONY: demo test lint bench soak browser redis-server

demo: .venv/installed
	$(BIN)/headrace demo

test: .venv/installed browser redis-server
	$(BIN)/headrace compile
	$(BIN)/pytest -q -n 2

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: .venv/installed redis-server
	$(BIN)/pip install -q -c constraints.txt -e '.[bench]'
	$(BIN)/python -m benchmarks
	$(BIN)/python -m benchmarks.replay
	$(BIN)/python -m benchmarks.redis_stream

soak: .venv/installed redis-server
	$(BIN)/python -m benchmarks.soak

# The dashboard's tests drive Chromium: the one on PATH, else Debian's, else Playwright's own.
browser: .venv/installed
	@command -v chromium || command -v chromium-browser || command -v google-chrome \
		|| { [ "$$(id -u)" = 0 ] && apt-get update -qq && apt-get install -qqy chromium; } \
		|| $(BIN)/playwright install --only-shell chromium \
		|| { echo "Install Chromium, and put it on PATH."; false; }

redis-server:
	@if command -v redis-server >/dev/null; then :; \
	elif conda=$$(command -v micromamba || command -v mamba || command -v conda); then \
		$$conda create -y -q -p $(CURDIR)/.venv/redis --override-channels -c conda-forge redis-server; \
	elif command -v brew >/dev/null; then brew install redis; \
	elif command -v apt-get >/dev/null; then \
		sudo=$$([ "$$(id -u)" = 0 ] || echo sudo); \
		$$sudo apt-get update && $$sudo apt-get install -y redis-server; \
	else echo "The tests need redis-server 7.0 or later on PATH." >&2; exit 1; fi

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q -c constraints.txt -e '.[test]'
	touch $@
