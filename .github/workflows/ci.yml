name: CI

on: [push, pull_request]

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    # The stages of .ci/run, side by side.
    strategy:
      fail-fast: false
      matrix:
        targets: [test test-browser, lint, test-sanitized]
    timeout-minutes: 45
    container:
      image: debian:12
      # The tests trace their own children, and leave orphans for an init to reap.
      options: --init --cap-add=SYS_PTRACE --security-opt seccomp=unconfined
    steps:
      - name: Install git, make and ruff
        run: |
          apt-get update -qq
          apt-get install -y -qq --no-install-recommends ca-certificates git make pipx
          PIPX_BIN_DIR=/usr/local/bin pipx install ruff
      - uses: actions/checkout@v4
      - uses: actions/cache@v4
        with:
          path: ~/.cache
          key: ${{ matrix.targets }}-${{ github.sha }}
          restore-keys: ${{ matrix.targets }}-
      - run: make ${{ matrix.targets }}
