# The front door to CMake. `make help` lists the targets.

PREFIX ?= /usr/local
BUILD ?= build
JOBS ?= $(shell nproc)
TARGETS ?= all
PYTEST ?= /usr/bin/python3 -m pytest

export SPACE_BUILD := $(abspath $(BUILD))

.PHONY: all deps servers install demo test soak bench lint format clean help
.NOTPARALLEL:

all: $(BUILD)/build.ninja ## build the tools into build/bin
	@cmake --build $(BUILD) -j $(JOBS) --target $(TARGETS)

$(BUILD)/build.ninja:
	cmake -S . -B $(BUILD) -G Ninja

deps: ## install the distribution's packages
	@scripts/install-deps $(filter-out deps/bench.txt,$(wildcard deps/*.txt))

servers: ## install the programs that tests need from conda-forge
	@scripts/install-servers

install: all ## install under PREFIX
	DESTDIR="$(DESTDIR)" cmake --install $(BUILD) --prefix "$(PREFIX)" --strip

demo: deps all ## set everything up, and run a command in a microVM
	@PATH="$(SPACE_BUILD)/bin:$$PATH"; for part in examples/demo/run examples/demo/network; do $$part || exit; done

test: deps servers all ## run the tests
	@tests/run

soak: deps servers all ## run the tests that are too slow for every change
	$(PYTEST) -m slow tests/host tests/system tests/lab

bench: deps servers all ## run the benchmarks
	@scripts/install-deps deps/bench.txt
	@PATH="$(SPACE_BUILD)/bin:$$PATH" bench/run

lint: $(BUILD)/build.ninja ## run the linters on FILES (default: all)
	@JOBS=$(JOBS) scripts/lint check $(FILES)

format: ## format FILES (default: all)
	@scripts/lint format $(FILES)

clean: ## remove the build
	rm -rf $(BUILD)

help: ## this list
	@sed -n 's/^\([a-z]*\):.*## /\1\t/p' $(MAKEFILE_LIST)

-include packaging/package.mk
