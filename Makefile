PYTHON ?= python3
CORES ?= 4

.PHONY: figure test lint pin

figure: .venv/installed
	@.venv/bin/forgetting run results/figures/removal_curve.png --cores $(CORES)

test: .venv/installed-dev
	@.venv/bin/python -m compileall -q src # or each of the many jobs might compile it again
	.venv/bin/pytest --numprocesses=auto --maxprocesses=4 --dist=loadgroup

lint: .venv/installed-dev
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/lint-imports --no-logo
	.venv/bin/snakefmt --check Snakefile workflow
	.venv/bin/snakemake --lint

pin: .venv/installed
	.venv/bin/python -m forgetting.workflow.pin

.venv/bin/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 15) and "Python 3.15 or newer is needed: make PYTHON=python3.15")'
	@$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | .venv/bin/pip
	@echo "Installing into .venv. PyTorch is large, so this takes a few minutes."
	@.venv/bin/pip install --quiet --disable-pip-version-check --editable .
	@touch $@

.venv/installed-dev: pyproject.toml | .venv/bin/pip
	.venv/bin/pip install --quiet --disable-pip-version-check --editable '.[dev]'
	@touch $@ .venv/installed
