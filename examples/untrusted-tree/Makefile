# Runs each test script of a tree that you do not trust, in a microVM of its own with no network.
#
#   sudo make -j4 TREE=/path/to/checkout
#
# A script is TREE/tests/NAME.sh. Its output is kept in OUT/NAME.log, and a failed one's sandbox is kept suspended.

TREE ?= .
OUT ?= results
TEMPLATE ?= default

# The tree chooses these names, and they reach the host's shell below: take only the harmless ones.
names := $(shell cd "$(TREE)/tests" && LC_ALL=C find . -maxdepth 1 -regex '\./[A-Za-z0-9_-]+\.sh' -printf '%P ')

.PHONY: all
all: $(names:%.sh=$(OUT)/%.passed)
	@test -n "$(names)" || { echo "no tests in $(TREE)/tests" >&2; exit 1; }

$(OUT)/%.passed:
	@mkdir -p $(OUT)
	space run --template $(TEMPLATE) --copy-in "$(TREE):/src" -w /src --timeout 10m --on-failure suspend \
		-- sh tests/$*.sh >$(OUT)/$*.log
	@touch $@
