PYTHON ?= python3.11
BIN := .venv/bin
# Tests run two at a time; spinning thread pools would fight over the cores.
PYTEST := OMP_WAIT_POLICY=PASSIVE $(BIN)/pytest -n 2 --dist loadfile -ra
PIP_INSTALL := $(BIN)/python -m pip install --disable-pip-version-check -c constraints.txt
# A name as common as these must come from make's command line, not from the environment.
DATASET :=
ARGS :=

.PHONY: run ui test test-slow lint format docs screenshot constraints

# make run [DATASET=folder] [ARGS="--min-gain 0.1"]
run: .venv/.installed
	$(BIN)/ltr run $(if $(DATASET),"$$DATASET") $(ARGS)

ui: .venv/.installed
	$(BIN)/ltr ui $(ARGS)

test: .venv/.installed-dev
	$(PYTEST) $(ARGS)

test-slow: .venv/.installed-dev
	$(PYTEST) -m slow $(ARGS)

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: .venv/.installed-dev
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

docs: .venv/.installed
	$(BIN)/python docs/write_settings.py

screenshot: .venv/.installed-dev
	PYTHONPATH=. $(BIN)/python docs/take_screenshot.py

# Pins what .venv holds, which should be the extras dev and bench. A suffix such as +cpu names one platform's build.
constraints:
	$(BIN)/python -m pip freeze --exclude-editable > .venv/frozen.txt
	{ echo '# The versions that the tests ran with. Written by `make constraints`.'; sed 's/+.*//' .venv/frozen.txt; } > constraints.txt

$(BIN)/python:
	@command -v $(PYTHON) > /dev/null || { echo "$(PYTHON) is not on PATH. Install Python 3.11, or name it: make PYTHON=/path/to/python"; exit 2; }
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml constraints.txt | $(BIN)/python
	$(PIP_INSTALL) -e .
	@touch $@

.venv/.installed-dev: pyproject.toml constraints.txt | $(BIN)/python
	$(PIP_INSTALL) -e ".[dev]"
	@touch $@ .venv/.installed
