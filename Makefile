PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint browser

demo: .venv/installed
	$(BIN)/headrace demo

test: .venv/installed browser
	$(BIN)/headrace compile
	$(BIN)/pytest -q -n 2

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# The dashboard's tests drive Chromium: the one on PATH, else Playwright's own, else Debian's.
browser: .venv/installed
	@command -v chromium || command -v chromium-browser || command -v google-chrome \
		|| $(BIN)/playwright install --only-shell chromium \
		|| { [ "$$(id -u)" = 0 ] && apt-get update -qq && apt-get install -qqy chromium; } \
		|| { echo "Install Chromium, and put it on PATH."; false; }

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q -c constraints.txt -e '.[test]'
	touch $@
