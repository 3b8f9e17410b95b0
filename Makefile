PYTHON ?= python3
CORES ?= 4

.PHONY: figure test lint

figure: .venv/installed
	.venv/bin/snakemake --cores $(CORES) results/figures/removal_curve.png

test: .venv/installed
	.venv/bin/pytest --numprocesses=auto --maxprocesses=4 --dist=loadgroup

lint: .venv/installed
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/snakefmt --check Snakefile workflow
	.venv/bin/snakemake --lint

.venv/installed: pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or newer is needed: make PYTHON=python3.12")'
	test -x .venv/bin/pip || $(PYTHON) -m venv .venv
	.venv/bin/pip install --editable '.[dev]'
	touch $@
