PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test lint bench gallery

demo: $(VENV)/installed
	mkdir -p demo
	$(BIN)/nbody run outer_solar_system -o demo/outer_solar_system.h5 --plot --force

# Most of the time goes on compiling. Idle threads must not spin while two processes share the cores.
test: $(VENV)/installed-dev
	OMP_WAIT_POLICY=passive $(BIN)/pytest -n 2 --dist loadfile

lint: $(VENV)/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Run with nothing else on the machine. ONLY="forces two_body" picks some.
bench: $(VENV)/installed-bench
	$(BIN)/python -m benchmarks $(ONLY)

# Redraws the docs' images and docs/gallery.md. ONLY="halley compare" picks some.
gallery: $(VENV)/installed
	$(BIN)/python docs/gallery.py $(ONLY)

$(VENV)/installed: pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "nbody needs Python 3.11 or later: make PYTHON=...")'
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

$(VENV)/installed-%: $(VENV)/installed
	$(BIN)/python -m pip install --quiet --prefer-binary --editable '.[$*]'
	touch $@
