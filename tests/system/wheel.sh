#!/usr/bin/env bash
# Foothill as pip installs it: the command, the pytest plug-in, and a C++ build by the README's line.
#   wheel.sh BUILD_FOLDER [WHEEL_OR_URL]
# shellcheck source=tests/system/common.sh
source "$(dirname "$0")/common.sh"
export XDG_CACHE_HOME=$scratch/cache
requirement=${2:-$("$source_dir/scripts/package" "$build_dir" "$scratch/dist" | grep '\.whl$')}
# Debian's pytest serves.
/usr/bin/python3 -m venv --system-site-packages "it's here"
"it's here/bin/python" -m pip install -q "$requirement"
PATH=$scratch/"it's here/bin":$PATH
cp "$source_dir"/examples/{five_operators.cpp,device.h} "$source_dir"/tests/system/plugin/* .

# No file may need a newer glibc than the tag names.
if [[ $requirement =~ manylinux_2_([0-9]+)_ ]]; then
  needed=$(grep -rahoE 'GLIBC_2\.[0-9]+' "it's here"/lib/*/site-packages/foothill/prefix/{bin,lib64} | sort -V | tail -n 1)
  ((${needed#GLIBC_2.} <= BASH_REMATCH[1])) || fail "${requirement##*/} needs $needed"
fi

# The README's own lines.
cp five_operators.cpp app.cpp
bash -ec "$(grep -m1 -B1 '^g++ ' "$source_dir/README.md")"
expect_example foothill run -- ./app
expect 127 'libascendcl.so' ./app
expect 0 '0 errors' foothill check -- ./app
expect 0 'from Foothill' foothill run -- npu-smi info
expect 0 ' has 15 calls' foothill run -- foothill probe --only Add
expect 0 '^ok +Foothill .* is in' python -m foothill doctor
expect 141 '^$' bash -c 'set -o pipefail; echo; foothill run -- yes | true'
expect 2 'cannot make .* XDG_CACHE_HOME' env XDG_CACHE_HOME=/dev/null foothill run -- true
(
  eval "$(foothill env)"
  "$source_dir/tests/system/build_files.sh" "$build_dir"
  cc "$source_dir/tests/system/consumer/cancel_wait.c" -o cancel_wait -I"$ASCEND_HOME/include" -L"$ASCEND_HOME/lib64" -lascendcl -pthread
  timeout 10 ./cancel_wait || fail "a thread that waits for reports cannot be cancelled"
)

# Triton, wherever it is installed, finds the wheel's back end.
TRITON_CACHE_DIR=$scratch/cache/triton expect 0 '1 passed' foothill run -- "$source_dir/scripts/triton-python" -m pytest -q \
  -p no:cacheprovider "$source_dir/tests/triton/test_launches.py" -k each_program_runs_once

pytest=(python -m pytest -q -p no:cacheprovider)
expect 2 'libascendcl.so' "${pytest[@]}" test_streams.py
expect 0 '5 passed, 1 xpassed' "${pytest[@]}" --foothill test_streams.py
expect 1 '4 failed, 2 passed' "${pytest[@]}" --foothill-check -rf test_streams.py
[[ $(grep -c '^FAILED test_streams.py::test_race' output) == 4 ]] || fail "other tests failed than those with the race"
grep -q 'error \[stream-race\]' output || fail "the failure lacks the finding"
expect 0 '1 skipped, 6 xfailed' "${pytest[@]}" --foothill test_excuses.py
expect 1 '4 failed, 2 xfailed, 2 errors' "${pytest[@]}" --foothill-check test_excuses.py
expect 1 'errors outside the tests' env RACE_ON_IMPORT=1 "${pytest[@]}" --foothill-check -k ordered test_streams.py
echo stream-race >rules
expect 0 '5 passed' env FOOTHILL_SUPPRESS=rules "${pytest[@]}" --foothill-check test_streams.py
