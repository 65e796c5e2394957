name: CI

on: [push, pull_request]

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        target: [lint, test, test-clients, test-cross, test-versions, test-packages, fuzz]
    env:
      WERROR: 1
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
        if: matrix.target == 'lint' || matrix.target == 'test-versions'
      - run: sudo apt-get update
      - run: make ${{ matrix.target }}
