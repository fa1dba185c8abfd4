# The make targets of .ci/run, side by side. The reference data is not distributed, so its tests skip here.
name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  make:
    name: ${{ matrix.targets }}
    runs-on: ubuntu-latest
    # Debian, for its chromium package.
    container: python:${{ matrix.python || '3.11' }}-bookworm
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        include:
          - targets: lint
          - targets: test
            apt: chromium texlive-latex-recommended lmodern
          - targets: test-app
            apt: chromium
          - targets: test-docs
          - targets: test-llm
            micromamba: true
          - targets: test-oldest
            apt: chromium texlive-latex-recommended lmodern
            micromamba: true
          # PyMC 6 and ArviZ 1.
          - targets: test-model test-inspect
            python: "3.13"
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - if: matrix.apt
        run: apt-get update -qq && apt-get install -y -qq --no-install-recommends ${{ matrix.apt }}
        env:
          DEBIAN_FRONTEND: noninteractive
      - if: matrix.micromamba
        uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - run: make ${{ matrix.targets }}
