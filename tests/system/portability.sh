#!/usr/bin/env bash
# The portability report, from the foothill command and from the pytest plug-in.
# shellcheck source=tests/system/common.sh
source "$(dirname "$0")/common.sh"
PATH=$build_dir/bin:$PATH
export PYTHONPATH=$scratch/site-packages PYTHONDONTWRITEBYTECODE=1 FOOTHILL_SUPPRESS=$scratch/rules TMPDIR=$scratch/tmp
mkdir site-packages tmp
cp -r "$source_dir"/{python/foothill,tests/system/plugin/operators.py} site-packages
cp "$source_dir/tests/system/plugin/test_portability.py" .
ln -s "$build_dir" site-packages/foothill/prefix
echo leak >rules

# program LINE...: app.py, whose line 1 is the import
program() { printf '%s\n' 'from operators import *; import os' "$@" >app.py; }
check() { foothill check --json report.json "$@" -- python3 app.py; }
shows() { grep -Eq -- "$1" output || fail "no /$1/ in: $(cat output)"; }
lacks() { ! grep -Eq -- "$1" output || fail "there is /$1/ in: $(cat output)"; }
chips() { python3 -c "import json; chips = json.load(open('report.json'))['portability']; assert $1, chips"; }

# Shapes make no new call, and refused calls do not count.
program 'for count in range(1, 40): muls(count)'
expect 0 '1 of 1 distinct operator call is known to run on Ascend910B3: 1 by ' check --require-proven
lacks 'foothill probe'
chips '[(c["chip"], c["calls"], c["known"][0]["operator"], c["unproven"]) for c in chips] == [("Ascend910B3", 1, "aclnnMuls", [])]'
program 'refused_calls()'
expect 1 'error \[workspace\]' check
lacks portability
chips 'chips == []'

# An unproven call is no finding unless that is asked for.
program 'add()' 'add()' 'for _ in range(3): add()' 'add()'
expect 0 '0 errors, 0 warnings' check --soc Ascend910A --warnings-as-errors
shows '0 of 1 distinct operator call is known to run on Ascend910A$'
shows '^    aclnnAdd \(.*FLOAT.*\) at app.py:2 \(through operators.py:[0-9]+\), at app.py:3, and at 2 more lines$'
shows 'foothill ops aclnnAdd.*foothill probe'
chips '[place["line"] for place in chips[0]["unproven"][0]["places"]] == [2, 3, 4, 5]'
expect 1 'error \[unproven\] aclnnAdd \(.*\) is not known to run on Ascend910A: .' check --soc Ascend910A --require-proven
shows 'summary: 4 errors'
expect 1 'stopping the program here' check --soc Ascend910A --require-proven --stop-at-error
shows 'summary: 1 error'
printf 'leak\nunproven:app.py:[234]\n' >some
expect 1 'summary: 1 error' check --soc Ascend910A --require-proven --suppress some
shows '\) at app.py:5 \([^,]*$'
printf 'leak\nunproven:aclnnAdd\n' >all
expect 0 '0 of 1 distinct' check --soc Ascend910A --require-proven --suppress all
expect 0 'and 1 suppressed; --json' check --soc Ascend910A --suppress all
lacks 'app.py|matched nothing'

# One use with a note is enough, from either phase, and only the lines of such uses are given.
for doubt in 'muls(stored=3)|reaches 4 elements' 'muls_that_overlaps()|partly overlaps'; do
  program 'muls()' "${doubt%|*}" 'muls()'
  expect 0 "^  not portable: self ${doubt#*|}" check
  shows '0 of 1 distinct'
  chips '[place["line"] for place in chips[0]["unproven"][0]["places"]] == [3]'
done
# The sizes in a note make no new finding, but other types on the same line do.
program 'for count in range(4, 40): muls(count, stored=3)' 'for dtype in FLOAT, FLOAT16: add(dtype)'
expect 1 'summary: 3 errors' check --soc Ascend910A --require-proven

# Each note of a line is a warning and a reason, with only its own lines. The members of a list share one.
program 'for doubt in muls_that_overlaps, muls_with_two_doubts: doubt()' 'muls(stored=3)' 'foreach_add(1, 20, stored=3)'
expect 0 '0 errors, 5 warnings' check
lacks 'seen [0-9]+ times'
grep -A 1 '^  not portable: self reaches' output | grep -q 'at app.py:2 .*, at app.py:3$' || fail "$(cat output)"
grep -A 1 '^  not portable: self partly' output | grep -q 'at app.py:2 ([^,]*$' || fail "$(cat output)"
chips '[place["line"] for place in chips[0]["unproven"][1]["places"]] == [2, 2, 3]'

# A thread that runs only PyTorch's Python is near the user's latest line: in findings, suppressions and the report.
mkdir site-packages/torch
cp site-packages/operators.py site-packages/torch/calls.py
cat >site-packages/torch/__init__.py <<'PROGRAM'
import _thread
from .calls import acl, add
def work(done): acl.aclrtSetDevice(0); add(); done.release()
def backward():
    done = _thread.allocate_lock()
    done.acquire(); _thread.start_new_thread(work, (done,)); done.acquire()
PROGRAM
program 'import torch' 'allocate(); torch.backward()' 'allocate(); torch.backward()'
expect 1 'summary: 2 errors' check --soc Ascend910A --require-proven
shows 'aclnnAdd .* near app.py:3 .*, near app.py:4$'
shows '^    .*app.py:4 in <module>'
printf 'leak\nunproven:app.py:3\n' >some
expect 1 'summary: 1 error' check --soc Ascend910A --require-proven --suppress some
lacks 'app.py:3|matched nothing'

# Code that exec ran leaves its addresses to the next.
program 'for n in range(9): exec(compile("add()", f"cell_{n}.py", "exec"))' 'for n in range(9): exec("\n" * n + "add()")'
expect 1 'summary: 18 errors' check --soc Ascend910A --require-proven

# A long list is cut, and the doubtful call still comes first.
program 'for dtype in FLOAT, FLOAT16, INT32, INT64:' '  for other in FLOAT, FLOAT16, INT32: add(dtype, other)' \
  'muls_that_overlaps()'
expect 0 '0 of 11 distinct' check --soc Ascend910A
grep -A 1 'portability:' output | grep -q '^  not portable' || fail "the doubtful call is not the first"
shows "and $((11 - $(grep -c '^    aclnn' output))) more; --json FILE lists every call"
(($(grep -c '^    aclnn' output) <= 8)) || fail "the list was not cut"
chips 'len(chips[0]["unproven"]) == 11'

# Processes are merged however they end, and chips are kept apart.
program 'muls(); foreach_add(int(os.environ["STRIDE"]))' 'os._exit(0)'
echo 'from operators import *; import os; add(); os.kill(os.getpid(), 9)' >'a "b".py'
expect 0 '1 of 2 distinct operator calls are known to run on Ascend910B3' foothill check --json report.json -- sh -c \
  'STRIDE=2 python3 app.py; FOOTHILL_SOC=Ascend910A python3 a\ *.py; STRIDE=1 python3 app.py'
shows '0 of 1 .* Ascend910A'
chips '[c["unproven"][0]["places"][0]["file"].split("/")[-1] for c in chips] == ["a \x22b\x22.py", "app.py"]'

# A profile proves what no rule does.
printf '%s\n' 'foothill-profile: 1' 'chip: Ascend910A' 'toolkit: 8.0' operator,type,outcome,code,values,message \
  aclnnAdd,FLOAT,ran,0,agree, >profile
program 'add()'
FOOTHILL_PROFILE=profile expect 0 'known to run on Ascend910A: 1 by the profile$' check --require-proven

# In C++ the line is the caller's, and not that of a wrapper in a header.
cat >app.cpp <<'PROGRAM'
#include "aclnnop/aclnn_add.h"
#include "device.h"
int main() {
  Device device;
  const Tensor x({2}, {1, 2});
  RUN(device, aclnnAdd, x, x, Scalar(1.0), x);
  device.synchronize();
}
PROGRAM
c++ -g app.cpp -o app -I"$source_dir"/{include,examples} -I"$build_dir/generated/include" -L"$build_dir/lib64" \
  -lascendcl -lnnopbase -lopapi
expect 0 'aclnnAdd .* at app.cpp:6 \(through .*device.h:[0-9]+\)' foothill check --soc Ascend910A -- ./app
strip --strip-debug app
expect 0 'aclnnAdd .* at void Device::run in app$' foothill check --soc Ascend910A -- ./app

pytest=(/usr/bin/python3 -m pytest -q -rf -p no:cacheprovider -p foothill.pytest_plugin)
expect 0 '6 passed' "${pytest[@]}" --foothill-check test_portability.py
shows '1 of 2 distinct operator calls are known to run on Ascend910B3'
shows 'aclnnForeachAddListV2 .* at test_portability.py:17 '
shows 'aclnnAdd .* at <string>:1 '
expect 1 '3 failed, 3 passed' "${pytest[@]}" --foothill-require-proven --foothill-json=report.json test_portability.py
[[ $(grep -Ec '^FAILED .*(strided|another_chip)' output) == 3 ]] || fail "other tests failed than the unproven"
chips '[chip["calls"] for chip in chips] == [1, 2]'
expect 4 'cannot write absent/report' "${pytest[@]}" --foothill-json=absent/report test_portability.py
lacks passed
# A worker of pytest-xdist is a pytest below another, as this is.
cat >test_outer.py <<'PROGRAM'
import subprocess, sys
def test_outer():
    subprocess.run([sys.executable, *sys.orig_argv[1:-1], "test_portability.py", "-k", "known"], check=True)
PROGRAM
expect 0 '1 of 1 distinct' "${pytest[@]}" --foothill-check test_outer.py
[[ -z $(ls tmp) ]] || fail "logs were left behind"
