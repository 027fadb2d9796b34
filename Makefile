# A thin front for CMake. Each target first installs the Debian packages that it lacks.
PREFIX ?= /usr/local
JOBS ?= $(shell nproc)

.PHONY: all jit lua python test-python demo test test-browser test-sanitized test-threads fuzz lint format bench install package clean configure-tests

all:
	@scripts/install-packages build
	@test -f build/build.ninja || cmake --preset release
	@cmake --build --preset release --target binsmith jit

jit:
	@scripts/install-packages build
	@test -f build/build.ninja || cmake --preset release
	@cmake --build --preset release --target jit

lua: jit
	@scripts/install-packages interpreters
	@LUA_SOURCE="$(LUA_SOURCE)" integrations/lua/build build

python: jit
	@scripts/install-packages interpreters python
	@PYTHON_SOURCE="$(PYTHON_SOURCE)" integrations/python/build build

test-python: python
	@scripts/install-packages ipython
	@integrations/python/test build/python

demo: all
	@scripts/install-packages demo
	@examples/demo/run build/binsmith build/demo

configure-tests:
	@scripts/install-packages build demo test
	@cmake --preset release -DBINSMITH_TESTS=ON --log-level=WARNING >/dev/null

test: configure-tests lua
	@cmake --build --preset release
	@ctest --preset release -j $(JOBS)

test-browser: all
	@scripts/install-packages demo
	@BINSMITH=build/binsmith tests/browser/with-playwright --test tests/browser/*.test.js

test-sanitized: lua
	@scripts/install-packages build demo test
	@cmake --preset sanitize --log-level=WARNING >/dev/null
	@cmake --build --preset sanitize
	@ctest --preset sanitize -j $(JOBS)

test-threads:
	@scripts/install-packages build demo test
	@cmake --preset threads --log-level=WARNING >/dev/null
	@cmake --build --preset threads
	@scripts/check-threads build/threads/binsmith

fuzz:
	@scripts/install-packages build demo test fuzz
	@cmake --preset fuzz --log-level=WARNING >/dev/null
	@cmake --build --preset fuzz
	@fuzz/run build/fuzz $(FUZZ)

lint:
	@scripts/install-packages build test lint
	@cmake --preset edit --log-level=WARNING >/dev/null
	@scripts/lint

format:
	@scripts/install-packages lint
	@scripts/lint --format

bench: all
	@scripts/install-packages bench
	@bench/run build/binsmith $(BENCH)

install: all
	@cmake --install build --prefix "$(PREFIX)" --strip

package: all
	@scripts/install-packages package
	@cpack --config build/CPackConfig.cmake -B build/package

clean:
	rm -rf build
