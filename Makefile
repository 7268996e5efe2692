# Every target installs what it needs into .venv.
PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt
PYTEST := OMP_NUM_THREADS=1 $(BIN)/python -m pytest --quiet --numprocesses auto --maxprocesses 4

.PHONY: demo test test-oldest test-wheel lint docs

demo: .venv/has-package
	$(BIN)/python doc/demo.py

test: .venv/has-test
	$(PYTEST)

# The oldest scikit-learn that setup.cfg allows, laid over the one in .venv.
test-oldest: .venv/has-test
	$(INSTALL) --no-deps --upgrade --target build/oldest 'scikit-learn==1.6.*'
	PYTHONPATH=$(CURDIR)/build/oldest $(PYTEST)

test-wheel: .venv/has-package
	bash .ci/check-wheel $(CURDIR)/$(BIN)/python

lint: .venv/has-lint .venv/has-test
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

# This also runs the examples.
docs: .venv/has-doc
	$(BIN)/python -m sphinx --fail-on-warning --quiet doc doc/_build/html

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/has-package: setup.cfg constraints.txt | $(BIN)/python
	$(INSTALL) --editable .
	touch $@

.venv/has-%: setup.cfg constraints.txt | $(BIN)/python
	$(INSTALL) --editable '.[$*]'
	touch $@
