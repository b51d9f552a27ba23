PYTHON ?= python3
BIN := .venv/bin
DENO := DENO_NO_UPDATE_CHECK=1 $(BIN)/deno
WIDGET_SCRIPTS := tfnb/views/static/*.js
# Jupyter refuses to start as root unless told to, and containers often run as root.
ROOT_FLAG := $(if $(filter 0,$(shell id -u)),--allow-root)

.PHONY: lab test lint installs bench protos docs notebooks

lab: .venv/.lab
	$(BIN)/jupyter trust notebooks/*.ipynb
	$(BIN)/jupyter lab $(ROOT_FLAG) $(LAB_FLAGS) notebooks/tour.ipynb

# Each core has a worker, so more threads would only wait for one another.
test: .venv/.dev
	PATH="$(CURDIR)/$(BIN):$$PATH" OPENBLAS_NUM_THREADS=1 \
		$(BIN)/pytest -n auto --dist loadfile --nbval --nbval-current-env \
		tests tfnb notebooks

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(DENO) check --no-remote --no-npm $(WIDGET_SCRIPTS)
	$(DENO) lint $(WIDGET_SCRIPTS)
	$(DENO) fmt --check $(WIDGET_SCRIPTS)
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python scripts/compile_protos.py --check
	$(BIN)/python scripts/list_ops.py --check

installs: .venv/.dev
	$(BIN)/python scripts/check_install.py

bench: .venv/.dev
	$(BIN)/python -m benchmarks $(BENCH_FLAGS)

protos: .venv/.dev
	$(BIN)/python scripts/compile_protos.py

docs: .venv/.dev
	$(BIN)/python scripts/list_ops.py

notebooks: .venv/.lab
	PATH="$(CURDIR)/$(BIN):$$PATH" $(BIN)/python scripts/run_notebooks.py

$(BIN)/python:
	$(PYTHON) -m venv .venv

.PRECIOUS: .venv/.%
.venv/.%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@
