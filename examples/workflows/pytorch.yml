# Runs a PyTorch suite with no card, and fails each test that has a stream bug. The log ends with the calls that
# no card is known to run; --foothill-require-proven would fail their tests too.
name: tests on npu
on: [push, pull_request]
env:
  FOOTHILL: ${{ vars.FOOTHILL }} # git+URL of Foothill's repository, or the URL of its wheel
jobs:
  test:
    runs-on: ubuntu-24.04
    defaults:
      run:
        shell: bash -el {0}
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
        with:
          environment-name: test
          create-args: -c conda-forge python=3.12 pytorch-cpu=2.13.0=cpu_mkl* pip numpy pyyaml pytest
      - name: Install what a build from git needs; a wheel needs none of it
        run: |
          sudo apt-get update
          sudo apt-get install -y libhwy-dev libsleef-dev libfmt-dev nlohmann-json3-dev libcli11-dev libdw-dev libgloo-dev
      - run: pip install torch_npu==2.13.0 "$FOOTHILL"
      - run: foothill doctor
      - run: pytest --foothill-check --foothill-json=portability.json
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: portability
          path: portability.json
