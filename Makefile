# The front door to CMake. `make help` lists the targets.

PREFIX ?= /usr/local
BUILD ?= build
JOBS ?= $(shell nproc)
TARGETS ?= all
CLANG ?= $(shell command -v clang++-22 || echo clang++)
SUITES ?= trixie unstable
PYTEST ?= /usr/bin/python3 -m pytest

export SPACE_BUILD := $(abspath $(BUILD))

.PHONY: all tools sanitized deps servers install demo demo-chroots test toolchains soak bench lint format clean help
.NOTPARALLEL:

# $(call set,TREE,OPTION,VALUE) changes an option of a configured tree, if there is a VALUE and it is another.
set = $(if $3,grep -qx '$2:BOOL=$3' $1/CMakeCache.txt || cmake -S . -B $1 -D$2=$3)

all: $(BUILD)/build.ninja ## build the tools into build/bin, and the unit tests
	@$(call set,$(BUILD),SPACE_WERROR,$(WERROR))
	@$(call set,$(BUILD),SPACE_TESTS,ON)
	@cmake --build $(BUILD) -j $(JOBS) --target $(TARGETS)

tools: $(BUILD)/build.ninja ## build only what is installed
	@$(call set,$(BUILD),SPACE_WERROR,$(WERROR))
	@cmake --build $(BUILD) -j $(JOBS) --target tools

$(BUILD)/build.ninja:
	cmake -S . -B $(BUILD) -G Ninja -DSPACE_TESTS=OFF

sanitized: $(BUILD)/sanitized/build.ninja ## build the fuzz targets, and what runs under ASan and UBSan
	@$(call set,$(BUILD)/sanitized,SPACE_WERROR,$(WERROR))
	@cmake --build $(BUILD)/sanitized -j $(JOBS) --target sanitized

$(BUILD)/sanitized/build.ninja:
	cmake -S . -B $(@D) -G Ninja -DSPACE_SANITIZED=ON -DCMAKE_CXX_COMPILER=$(CLANG)

deps: ## install the distribution's packages
	@scripts/install-deps $(filter-out deps/bench.txt,$(wildcard deps/*.txt))

servers: ## install the programs that tests need and the distribution lacks
	@scripts/install-servers

install: tools ## install under PREFIX
	DESTDIR="$(DESTDIR)" cmake --install $(BUILD) --prefix "$(PREFIX)" --strip

demo: ## install and build what the demo needs, and run commands in microVMs
	@scripts/install-deps deps/build.txt deps/run.txt deps/demo.txt
	@$(MAKE) --no-print-directory tools
	@PATH="$(SPACE_BUILD)/bin:$$PATH"; for part in examples/demo/run examples/demo/network; do $$part || exit; done

demo-chroots: ## run the demo in a chroot of each of Debian's SUITES
	@scripts/install-deps deps/run.txt
	@scripts/demo-in-chroot $(SUITES)

test: deps servers all ## run the tests
	@tests/run

toolchains: deps ## build and run the unit tests with the oldest and the newest compiler and libraries
	@for end in oldest newest; do JOBS=$(JOBS) scripts/check-toolchain $$end || exit; done

soak: deps servers all sanitized ## run the tests that are too slow for every change
	@scripts/install-servers kubernetes
	$(PYTEST) -m slow tests
	$(PYTEST) -m 'not slow' --as-user tests/system
	tests/sanitized/run unit
	tests/sanitized/run gateway

bench: deps servers all ## run the benchmarks
	@scripts/install-deps deps/bench.txt
	@PATH="$(SPACE_BUILD)/bin:$$PATH" bench/run

# clang-tidy reads the Clang tree, whose precompiled headers it can use.
lint: $(BUILD)/sanitized/build.ninja ## run the linters on FILES (default: all)
	@$(call set,$(BUILD)/sanitized,SPACE_WERROR,$(WERROR))
	@cmake --build $(BUILD)/sanitized --target standard_headers test_headers
	@JOBS=$(JOBS) scripts/lint check $(FILES)

format: ## format FILES (default: all)
	@scripts/lint format $(FILES)

clean: ## remove the build
	rm -rf $(BUILD)

help: ## this list
	@sed -n 's/^\([a-z-]*\):.*## /\1\t/p' $(MAKEFILE_LIST)

-include packaging/package.mk
