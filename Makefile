# 3.14 where it is installed, as ONNX Runtime and LiteRT have no build for 3.15.
PYTHON ?= $(shell command -v python$$(cat .python-version) || echo python3)
export PATH := $(CURDIR)/.venv/bin:$(PATH)

.PHONY: run test encoders lint bench

run: .venv/ready
	.venv/bin/snakemake --cores all --config folds=2

test: .venv/ready
	.venv/bin/pytest -q -rs -n auto --maxprocesses 4

encoders: .venv/ready
	.venv/bin/pip install --quiet -c requirements.txt -r requirements-encoders.txt

lint: .venv/ready
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/lint-imports --no-cache
	.venv/bin/snakefmt --check Snakefile workflow
	.venv/bin/snakemake --lint

bench: .venv/ready .venv-peer/ready
	.venv/bin/python benchmarks/deconvolution.py --peer .venv-peer/bin/python
	.venv/bin/python benchmarks/exemplar_solver.py
	.venv/bin/python benchmarks/interfaces.py
	.venv/bin/python benchmarks/summary.py
	.venv/bin/python benchmarks/listen.py
	.venv/bin/python benchmarks/review.py

.venv/ready: requirements.txt pyproject.toml
	$(PYTHON) -m venv .venv
	.venv/bin/pip install --quiet -r requirements.txt
	.venv/bin/pip install --quiet --no-deps --no-build-isolation -e .
	touch $@

# torchnmf needs PyTorch, which earmark does not.
.venv-peer/ready: benchmarks/peer-requirements.txt
	$(PYTHON) -m venv .venv-peer
	.venv-peer/bin/pip install --quiet -r $<
	touch $@
