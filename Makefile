PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PIP_FLAGS := --constraint constraints.txt
INSTALL := $(BIN)/python -m pip install --quiet $(PIP_FLAGS)

.PHONY: train lint test test-slow test-browser test-install test-libraries test-windows test-arm
.PHONY: bench chromium docs examples networks notebooks

# `make train ARGS="--players 3"` passes flags on.
train: $(VENV)/.has-train
	$(BIN)/python train.py $(ARGS)

lint: $(VENV)/.has-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

# Tests with these marks have targets of their own.
PLAIN := not browser and not install and not libraries

test: lint
	$(BIN)/pytest -n 2 --dist worksteal -m "not slow and $(PLAIN)" $(ARGS)

test-slow: $(VENV)/.has-dev
	$(BIN)/pytest -n 2 --dist worksteal -m "slow and $(PLAIN)" $(ARGS)

# A warning, such as of a broken link or anchor, fails the build. The sources are the whole
# repository, so that links to the README, the notebooks and the examples work in both.
docs: $(VENV)/.has-docs
	rm -rf build/docs build/doctrees
	$(BIN)/sphinx-build --quiet --fail-on-warning --conf-dir docs/site --doctree-dir build/doctrees \
		. build/docs
	@echo "Open build/docs/index.html"

# Root, as in CI, gets Debian's Chromium. Others use the one on PATH, or else Playwright's own.
chromium: $(VENV)/.has-dev
	@if command -v chromium >/dev/null; then :; \
	elif [ "$$(id -u)" = 0 ] && command -v apt-get >/dev/null; then \
		apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -qq -y chromium; \
	else $(BIN)/playwright install chromium; fi

test-browser: chromium $(VENV)/.has-docs
	$(BIN)/pytest -m browser

# Installs from a wheel that is built from the sdist, and from a git URL, outside the checkout.
test-install: $(VENV)/.has-dev
	$(BIN)/pytest -m install

# The examples and the OpenSpiel game, against the real libraries.
EXAMPLES := $(VENV)-examples
test-libraries: examples
	$(EXAMPLES)/bin/pytest -n 2 --dist worksteal -m libraries tests/libraries $(ARGS)

# Tianshou needs two packages older than the pinned ones, so the examples get their own environment.
examples:
	mkdir -p $(EXAMPLES)
	sed -e 's/^pandas==.*/pandas==2.3.3/' -e 's/^filelock==.*/filelock==3.32.7/' \
		constraints.txt > $(EXAMPLES)/pins.txt
	$(MAKE) $(EXAMPLES)/.has-examples,test VENV=$(EXAMPLES) \
		PIP_FLAGS="--no-compile --constraint $(EXAMPLES)/pins.txt"

# Under Wine and QEMU, which is too slow for CI. ARGS goes to pytest.
test-windows test-arm: test-%: | $(BIN)/python
	$(BIN)/python tests/emulate.py $* $(ARGS)

# `make bench ARGS="--beside FOLDER"` compares with another checkout, and needs no peers.
bench: $(VENV)/.has-train $(if $(findstring --beside,$(ARGS)),,$(VENV)/.has-peers)
	$(BIN)/python -m benchmarks.speed $(ARGS)

# ARGS names card scorers. Without it, every network is trained.
networks: $(VENV)/.has-train
	$(BIN)/python -m recipes.networks $(ARGS)
	$(if $(ARGS),,$(BIN)/python -m recipes.afterstates)

# The server's root is the repository, so that the notebooks' links to docs/ open.
notebooks: $(VENV)/.has-notebooks
	$(BIN)/jupyter lab --FileContentsManager.preferred_dir=notebooks

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

# On Linux, PyPI's PyTorch brings gigabytes of CUDA. Take a CPU build: from the sources that pip
# already has, or else from PyTorch's own. Elsewhere, PyPI's build is for the CPU.
TORCH := $(shell grep '^torch==' constraints.txt)
$(VENV)/.torch: constraints.txt | $(BIN)/python
ifeq ($(shell uname -s),Linux)
	$(INSTALL) "$(TORCH)+cpu" 2>/dev/null || \
		$(INSTALL) --no-deps --index-url https://download.pytorch.org/whl/cpu "$(TORCH)+cpu"
endif
	touch $@

.PRECIOUS: $(VENV)/.torch
$(VENV)/.has-%: pyproject.toml $(VENV)/.torch
	$(INSTALL) --editable ".[$*]"
	touch $@
