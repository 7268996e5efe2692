# Every target installs what it needs into .venv.
PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt
PYTEST_OPTIONS := --quiet --numprocesses auto --maxprocesses 4

.PHONY: demo test test-oldest test-serving test-slow test-wheel lint docs

demo: .venv/has-package
	$(BIN)/python doc/demo.py

test: .venv/has-test
	OMP_NUM_THREADS=1 $(BIN)/python -m pytest $(PYTEST_OPTIONS) -m 'not slow'

test-slow: .venv/has-test
	OMP_NUM_THREADS=1 $(BIN)/python -m pytest $(PYTEST_OPTIONS) -m slow

# In an environment of its own, with each lower bound in setup.cfg as the exact version. Dask has
# no bound there, and its tests fail with the newest Dask beside these.
test-oldest: build/oldest/has-test
	OMP_NUM_THREADS=1 build/oldest/bin/python -m pytest $(PYTEST_OPTIONS) -m 'not (simulation or slow)' \
		--ignore tests/estimators/test_dask.py

# A model is exported in .venv, and served from an environment that has only onnxruntime.
test-serving: .venv/has-onnx build/serving/has-runtime
	bash .ci/check-serving $(CURDIR)/$(BIN)/python $(CURDIR)/build/serving/bin/python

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

build/oldest/has-test: setup.cfg
	$(PYTHON) -m venv --clear build/oldest
	sed -nE 's/^ +([a-z-]+)>=([0-9.]+)$$/\1==\2/p' setup.cfg > build/oldest/floors.txt
	echo 'pyparsing<3.3' >> build/oldest/floors.txt  # Later ones warn of how matplotlib 3.8 calls them.
	build/oldest/bin/python -m pip install --quiet --no-compile \
		--constraint build/oldest/floors.txt --editable '.[test]'
	touch $@

build/serving/has-runtime:
	$(PYTHON) -m venv --clear build/serving
	build/serving/bin/python -m pip install --quiet onnxruntime
	touch $@

.venv/has-package: setup.cfg constraints.txt | $(BIN)/python
	$(INSTALL) --editable .
	touch $@

.venv/has-%: setup.cfg constraints.txt | $(BIN)/python
	$(INSTALL) --editable '.[$*]'
	touch $@
