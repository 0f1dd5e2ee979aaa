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
    timeout-minutes: 40
    container:
      image: swift:6.3-bookworm
      # The tests run pcscd and sshd in namespaces of their own.
      options: --privileged --init
    steps:
      - uses: actions/checkout@v4
        with:
          # The clients of earlier releases are run from the history.
          fetch-depth: 0
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - run: .ci/run
