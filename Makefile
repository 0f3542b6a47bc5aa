PYTHON ?= python3
DATA ?= kitti_data
PRESET ?= kitti

# One run folder for each data folder and model, so that `evaluate` finds what `train-kitti` wrote.
VARIANT = $(PRESET)$(if $(CONNECTIVITY),-$(CONNECTIVITY))$(if $(UPSAMPLING),-$(UPSAMPLING))
RUN ?= runs/$(shell basename $(call path,$(DATA)))/$(VARIANT)

BIN = .venv/bin
quote = '$(subst ','\'',$(1))'
path = $(if $(filter ~/%,$(firstword $(1))),~/$(call quote,$(patsubst ~/%,%,$(1))),$(call quote,$(1)))
flag = $(if $(2),--$(1) $(call quote,$(2)))
FROM = $(call path,$(or $(WEIGHTS),$(RUN))) $(if $(WEIGHTS),$(call flag,connectivity,$(CONNECTIVITY)))
EXTRAP_RUN = $(if $(WEIGHTS),runs/$(shell basename $(call path,$(DATA)))/$(shell basename $(call path,$(WEIGHTS))),$(RUN))-extrap

.PHONY: help install demo train-kitti evaluate finetune-extrap data test test-slow notebooks lint bench bench-growth bench-all

help: ## List the targets
	@awk -F':.*## ' '/^[a-z-]+:.*## / {printf "  make %-16s %s\n", $$1, $$2}' Makefile
	@echo "Variables: PYTHON DATA PRESET CONNECTIVITY UPSAMPLING EPOCHS WEIGHTS RUN, and ARGS for the target's own flags"

install: .venv/.installed ## Create .venv and install the package

.venv/.installed: setup.cfg
	@$(PYTHON) -c 'import sys; sys.exit(not (3, 11) <= sys.version_info < (3, 15))' || \
	{ echo "$(PYTHON) is not Python 3.11 to 3.14. Name one that is, as in: make demo PYTHON=python3.13" >&2; exit 1; }
	@echo "Installing into .venv. The first time takes a few minutes, and about 3 GB."
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable .
	@touch $@

.venv/.installed-dev: .venv/.installed
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	@touch $@

.venv/.installed-notebooks: .venv/.installed
	$(BIN)/python -m pip install --quiet --editable '.[notebooks]'
	@touch $@

demo: install ## Train and evaluate on built-in clips, with no download
	$(BIN)/prednet demo $(call flag,epochs,$(EPOCHS)) $(ARGS)

# These two need a model, so without one the download would be in vain.
evaluate finetune-extrap: NEEDED = $(or $(WEIGHTS),$(RUN))
HAS_DATA = ls $(call path,$(DATA))/X_*.hkl >/dev/null 2>&1

data: install
	@$(HAS_DATA) || test -e $(call path,$(or $(NEEDED),.)) || \
	{ echo Found neither the data, $(call path,$(DATA)), nor the model, $(call path,$(NEEDED)). Check DATA and WEIGHTS, or run make train-kitti. >&2; exit 1; }
	@$(HAS_DATA) || $(BIN)/prednet download kitti --out $(call path,$(DATA)) || \
	{ echo "To use a copy, add DATA=/path/to/folder: the folder with X_train.hkl, sources_train.hkl and so on." >&2; exit 1; }

train-kitti: data ## Train on KITTI, downloading it if DATA is missing
	$(BIN)/prednet train --data $(call path,$(DATA)) --out $(call path,$(RUN)) $(strip $(call flag,preset,$(PRESET)) \
	$(call flag,connectivity,$(CONNECTIVITY)) $(call flag,upsampling,$(UPSAMPLING)) $(call flag,epochs,$(EPOCHS))) $(ARGS)

evaluate: data ## Score what train-kitti wrote, or WEIGHTS
	$(BIN)/prednet evaluate $(FROM) --data $(call path,$(DATA)) $(ARGS)

finetune-extrap: data ## Fine-tune what train-kitti wrote, or WEIGHTS, to forecast 5 frames
	$(BIN)/prednet train --from $(FROM) --data $(call path,$(DATA)) --out $(call path,$(EXTRAP_RUN)) --extrapolate-from 10 $(call flag,epochs,$(EPOCHS)) $(ARGS)
	@echo Score it with: make evaluate DATA=$(call path,$(DATA)) WEIGHTS=$(call path,$(EXTRAP_RUN))

test: .venv/.installed-dev ## Run the tests
	$(BIN)/pytest --numprocesses 2 --dist loadfile $(ARGS)

test-slow: .venv/.installed-dev ## Run the tests that train for minutes
	$(BIN)/pytest -m slow $(ARGS)

# TensorFlow's banner goes to the terminal, and not into the stored outputs.
notebooks: .venv/.installed-notebooks ## Run the notebooks, and store their outputs in them
	$(BIN)/jupyter nbconvert --execute --inplace --ExecutePreprocessor.record_timing=False \
	--ExecutePreprocessor.extra_arguments=--IPKernelApp.capture_fd_output=False $(or $(ARGS),notebooks/*.ipynb)

lint: .venv/.installed-dev ## Check style, types and the direction of imports
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

bench: install ## Time the package beside the textbook baseline
	$(BIN)/python -m benchmarks.speed $(ARGS)

bench-growth: install ## Measure memory, start-up and streaming
	$(BIN)/python -m benchmarks.growth $(ARGS)

bench-all: install ## Time each Python call and each command, on a small and a large input
	$(BIN)/python -m benchmarks.each_call
	$(BIN)/python -m benchmarks.each_command
