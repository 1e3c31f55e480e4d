# Every target sets up what it needs. All it takes is Python 3.11 or later, and make.

PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

# The parts stand at the top level; these links let tools see them where they are installed.
LINKS := $(addprefix starlode/,warehouse etl cube mining schemas)

.PHONY: demo test lint format reference dist clean

demo: $(VENV)/.installed-core
	$(BIN)/starlode demo demo
	@echo "To have the starlode command in this shell:  . $(abspath $(BIN))/activate"

# One part or one test: make test ARGS="tests/cube -k totals"
test: $(VENV)/.installed-test
	PYTHONDONTWRITEBYTECODE= $(BIN)/python -m pytest -n auto --dist worksteal $(ARGS)

lint: $(VENV)/.installed-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: $(VENV)/.installed-lint
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

reference: $(VENV)/.installed-core
	$(BIN)/python -m tools.reference

# The wheel is built from the sdist, which shows that the sdist is whole.
dist: $(VENV)/.installed-test
	$(BIN)/python -m build

clean:
	rm -rf $(VENV) $(LINKS) build dist *.egg-info .*_cache .import_linter_cache .hypothesis

$(VENV)/.installed-test: EXTRAS := [test]
$(VENV)/.installed-lint: EXTRAS := [test,lint]
$(addprefix $(VENV)/.installed-,core test lint): pyproject.toml constraints.txt | $(BIN)/python $(LINKS)
	$(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt -e '.$(EXTRAS)'
	@touch $@

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Starlode needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV) || { rm -f $@; exit 1; }

$(LINKS):
	ln -s ../$(@F) $@
