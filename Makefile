PYTHON ?= python3
BIN := .venv/bin
export PATH := $(CURDIR)/$(BIN):$(PATH)
ifneq ($(wildcard ../shared/mirror),)
export UNPEEKED_MIRROR ?= $(abspath ../shared/mirror)
endif

.PHONY: paper install test test-jobs test-jobless lock

paper: install
	@# DVC needs a repository, which an unpacked archive lacks.
	@test -e .git || git init --quiet
	$(BIN)/dvc repro
	@$(BIN)/unpeeked study claims

install: .venv/installed

test: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	@$(MAKE) --no-print-directory --jobs 2 test-jobs test-jobless

test-jobs test-jobless: export UNPEEKED_OFFLINE = 1

test-jobs: install
	$(BIN)/pytest --quiet -m 'not jobless'

# These take only the CPU time that the tests with deadlines leave.
test-jobless: install
	nice -n 19 $(BIN)/mypy
	nice -n 19 $(BIN)/lint-imports
	nice -n 19 $(BIN)/pytest --quiet -m jobless

lock: install
	$(BIN)/uv pip compile --quiet pyproject.toml --all-extras --universal --python-version 3.11 \
		--generate-hashes --no-header --no-annotate --output-file requirements.lock

# Jobs cannot write bytecode, and without it every import is three times slower.
.venv/installed: requirements.lock pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed. Name one with: make PYTHON=python3.11")'
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	sed -n '/^uv==/,/[^\\]$$/p' requirements.lock > .venv/uv.lock
	$(BIN)/pip install --quiet --require-hashes --requirement .venv/uv.lock
	$(BIN)/uv pip install --quiet --python .venv --compile-bytecode --require-hashes --requirement requirements.lock
	$(BIN)/uv pip install --quiet --python .venv --no-deps --no-build-isolation --editable .
	$(BIN)/python -m compileall -q src
	touch $@
