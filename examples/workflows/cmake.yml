# Builds a C or C++ project with no card, and fails on any stream bug. Foothill is a submodule at third_party/foothill.
name: tests on npu
on: [push, pull_request]
jobs:
  test:
    runs-on: ubuntu-latest
    container: debian:12
    defaults:
      run:
        shell: bash
    steps:
      - run: apt-get update && apt-get install -y git
      - uses: actions/checkout@v4
        with:
          submodules: true
      - run: third_party/foothill/dev install /opt/foothill
      - run: |
          eval "$(/opt/foothill/bin/foothill env)"
          cmake -S . -B build -G Ninja -DCMAKE_BUILD_TYPE=RelWithDebInfo
          cmake --build build
          foothill check --json findings.json -- ctest --test-dir build --output-on-failure
