#!/usr/bin/env bash
# The programs and commands in the docs work as they are printed.
# shellcheck source=tests/system/common.sh
source "$(dirname "$0")/common.sh"
cmake --install "$build_dir" --prefix prefix >/dev/null
PATH=$scratch/prefix/bin:$PATH
cp "$source_dir/examples/device.h" .

# block PAGE TEXT: the first block of code on the page that has the text
block() {
  awk -v text="$2" '
    /^```/ { if (inside && index(code, text)) { printf "%s", code; found = 1; exit } inside = !inside; code = ""; next }
    { code = code $0 "\n" }
    END { exit !found }' "$source_dir/$1" || fail "$1 has no code with $2"
}

cp "$source_dir/examples/five_operators.cpp" app.cpp
block README.md app.cpp >build_and_run.sh
expect 0 '0 errors' bash -e build_and_run.sh
grep -qFx "$(tail -n 1 "$source_dir/examples/five_operators.expected")" output || fail "the README's program printed something else"

block docs/graphs.md aclmdlRICaptureBegin >capture.inc
cp "$source_dir/tests/system/consumer/capture.cpp" app.cpp
expect 0 '^replayed 8$' bash -e build_and_run.sh

# Other tests run these examples, so a page only has to quote them truly.
quotes() {
  block "$1" "$2" | sed 's/^ *//' >quoted
  ! grep -vFx -f <(sed 's/^ *//' "$source_dir/examples/$3") quoted || fail "$1 has lines that examples/$3 lacks"
}
quotes docs/check.md aclnnInplaceMuls\(workspace early_read.cpp
quotes docs/check.md 'torch.npu.stream(' stream_race.py
quotes docs/triton.md @triton.jit softmax_kernel.py
