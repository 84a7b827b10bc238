name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 20
          cache: npm
      # The tests install Temporal, Kubernetes and their other programs with it.
      - uses: mamba-org/setup-micromamba@v2
      - uses: actions/cache@v4
        with:
          path: ~/.cache/noderoll
          key: programs-${{ runner.arch }}-${{ hashFiles('sandbox/programs/catalog.ts') }}
      - run: .ci/run
