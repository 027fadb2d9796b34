# A thin front for CMake. Each target first installs what it lacks: on Debian 12 with apt, and elsewhere from conda-forge.
# TOOLS=system installs nothing.
PREFIX ?= /usr/local
JOBS ?= $(shell nproc)
TOOLS ?= $(shell scripts/choose-tools)
TOOLS := $(TOOLS)
SHELL := $(shell command -v bash)

ifeq ($(TOOLS),debian)
need := scripts/install-packages
# The tests of packages and of Lua need Debian's archives and sources.
debian_only := lua portable
else ifeq ($(TOOLS),conda)
tools := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/binsmith/tools
need := scripts/install-from-conda $(tools)
export PATH := $(tools)/bin:$(PATH)
export CMAKE_PREFIX_PATH := $(tools)
export CXXFLAGS += -isystem $(tools)/kernel-headers
export BINSMITH_PYTHON := $(tools)/bin/python3
else
need := :
endif
ifneq ($(TOOLS),debian)
left_out := -E '$(shell sed -n 's/^[A-Z]/^&/p' tests/only-with-debian | paste -sd'|')'
endif

# Debian's packages would replace a Node.js or hide a Rust that came from elsewhere.
ifeq ($(TOOLS),debian)
unless_present := $(if $(shell command -v node),,node) $(if $(shell command -v cargo),,rust)
endif

.PHONY: all jit lua mruby test-mruby python test-python demo test test-browser test-sanitized test-threads fuzz lint format bench install
.PHONY: portable portable-aarch64 package package-aarch64 package-conda clean configure-tests guest test-aarch64

all:
	@$(need) build
	@test -f build/build.ninja || cmake --preset release
	@cmake --build --preset release --target binsmith jit

jit:
	@$(need) build
	@test -f build/build.ninja || cmake --preset release
	@cmake --build --preset release --target jit

lua: jit
	@$(need) interpreters
	@LUA_SOURCE="$(LUA_SOURCE)" integrations/lua/build build

mruby: jit
	@$(need) interpreters mruby
	@MRUBY_SOURCE="$(MRUBY_SOURCE)" integrations/mruby/build build

test-mruby: mruby
	@integrations/mruby/test build/mruby

python: jit
	@$(need) interpreters python
	@PYTHON_SOURCE="$(PYTHON_SOURCE)" integrations/python/build build

test-python: python
	@$(need) ipython
	@integrations/python/test build/python

demo: all
	@$(need) demo
	@examples/demo/run build/binsmith build/demo

configure-tests:
	@$(need) build demo test $(unless_present)
	@cmake --preset release -DBINSMITH_TESTS=ON --log-level=WARNING >/dev/null

test: configure-tests $(debian_only)
	@cmake --build --preset release
	@ctest --preset release -j $(JOBS) $(left_out)

test-browser: all
	@$(need) demo
	@BINSMITH=build/binsmith tests/browser/with-playwright --test tests/browser/*.test.js

# EVERY=6 FROM=2 runs every sixth test, from the second on. test-aarch64 takes them too.
EVERY ?= 1
FROM ?= 1
test-sanitized: lua
	@$(need) build demo test
	@cmake --preset sanitize --log-level=WARNING >/dev/null
	@cmake --build --preset sanitize
	@ctest --preset sanitize -j $(JOBS) -I $(FROM),,$(EVERY)

guest:
	@$(need) build guest
	@packaging/fetch-arm64 build/aarch64/root
	@tests/guest/make-image build/guest/image
	@test -f build/guest/build.ninja || cmake --preset guest --log-level=WARNING >/dev/null
	@cmake --build --preset guest -j $(JOBS)

# FILTER='Attaching.*' runs only those tests, even if they are usually left out.
test-aarch64: guest $(if $(FILTER),,all)
	@tests/guest/run-tests $(JOBS) $(FROM) $(EVERY) '$(FILTER)'
	@$(if $(FILTER),,tests/guest/check-rewriting build/binsmith)

test-threads:
	@$(need) build demo test
	@cmake --preset threads --log-level=WARNING >/dev/null
	@cmake --build --preset threads
	@scripts/check-threads build/threads/binsmith

fuzz: configure-tests
	@$(need) fuzz
	@cmake --preset fuzz --log-level=WARNING >/dev/null
	@cmake --build --preset fuzz
	@fuzz/run build/fuzz $(FUZZ)

lint:
	@$(need) build test lint
	@cmake --preset edit --log-level=WARNING >/dev/null
	@scripts/lint

format:
	@$(need) lint
	@scripts/lint --format

bench: all portable
	@$(need) bench $(unless_present)
	@bench/run build/binsmith $(BENCH)

install: all
	@cmake --install build --prefix "$(PREFIX)" --strip

portable: jit
	@$(need) portable
	@cmake --build --preset release --target portable

portable-aarch64:
	@$(need) build portable aarch64
	@packaging/fetch-arm64 build/aarch64/root
	@test -f build/aarch64/build.ninja || cmake --preset aarch64
	@cmake --build --preset aarch64

package: portable
	@$(need) package
	@packaging/make-packages build build/package

package-aarch64: all portable-aarch64
	@$(need) package
	@scripts/check-aarch64 build/binsmith build/aarch64/portable/binsmith
	@packaging/make-packages build/aarch64 build/package

package-conda: package
	@packaging/conda/build build/package

clean:
	rm -rf build
