name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  linux:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        python: ["3.11", "3.12", "3.13"]
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      # Root lets the tests mount a small disk and leave the network.
      - run: sudo env "PATH=$PATH" bash .ci/run

  # The rest of the suite needs Linux: its folders, /proc, mounts or D-Bus.
  other-systems:
    runs-on: ${{ matrix.system }}
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        system: [macos-latest, windows-latest]
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.13"
      - run: python -m pip install -e ".[dev]"
      - run: python -m mypy
      - run: python -m pytest tests/platforms -m "slow or not slow"
      - run: >-
          python -m pytest -n auto tests/edit tests/privacy tests/store
          --ignore tests/store/test_erase.py --ignore tests/privacy/test_other_users.py
      - if: runner.os == 'macOS'
        run: python -m pytest tests/marketplace/test_plugin.py
