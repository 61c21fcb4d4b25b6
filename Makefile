PYTHON ?= $(shell command -v python3.11 || echo python3)
BIN := .venv/bin
INSTALLED := .venv/installed.stamp

.PHONY: bytecode setup demo workbench test lint scorers figures constraints

setup: $(INSTALLED)

$(INSTALLED): pyproject.toml constraints.txt
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check -c constraints.txt -e ".[dev]"
	touch $@

demo: $(INSTALLED)
	mkdir -p build/demo
	$(BIN)/sosie synthesize examples/clinic.csv -o build/demo/clinic_synthetic.csv \
		--report build/demo/audit.html
	@echo "Open build/demo/audit.html in a browser."

workbench: $(INSTALLED)
	$(BIN)/sosie workbench

# As installing a wheel does. Where Python is told to write none, every command would compile it.
bytecode: $(INSTALLED)
	$(BIN)/python -m compileall -q src

# Two test processes fill the cores; more threads in each would only wait for one another.
test: bytecode
	OPENBLAS_NUM_THREADS=1 OMP_NUM_THREADS=1 $(BIN)/pytest -n 2 --dist worksteal

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The tests that score whole real studies, which would take CI past its quarter of an hour.
scorers: bytecode
	OPENBLAS_NUM_THREADS=1 OMP_NUM_THREADS=1 $(BIN)/pytest -n 2 --dist worksteal -m scorer tests

# make figures ONLY="audit scores.risk" measures those sections alone.
figures: bytecode
	$(BIN)/python benchmarks/figures.py $(ONLY)
	$(if $(ONLY),,$(MAKE) scorers)

# Resolved in an empty environment, so that nothing installed by hand in .venv gets pinned.
constraints:
	$(PYTHON) -m venv --clear build/constraints
	build/constraints/bin/pip install --quiet --disable-pip-version-check --no-compile -e ".[dev]"
	build/constraints/bin/pip list --disable-pip-version-check --format=freeze \
		--exclude sosie --exclude pip --exclude setuptools > build/constraints/pins.txt
	mv build/constraints/pins.txt constraints.txt
	rm -rf build/constraints
