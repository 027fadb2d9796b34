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
    env:
      BINSMITH_STRICT: 1
    container:
      image: debian:12
      # The tests trace their own children, and leave orphans for an init to reap.
      options: --init --cap-add=SYS_PTRACE --security-opt seccomp=unconfined
    steps:
      - name: Install git and make
        run: |
          apt-get update -qq
          apt-get install -y -qq --no-install-recommends bzip2 ca-certificates git make
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
      - uses: actions/cache@v4
        with:
          path: ~/.cache
          key: ${{ matrix.targets }}-${{ github.sha }}
          restore-keys: ${{ matrix.targets }}-
      - run: make ${{ matrix.targets }}
