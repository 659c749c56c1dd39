#!/usr/bin/env bash
# The foothill command.
# shellcheck source=tests/system/common.sh
source "$(dirname "$0")/common.sh"
PATH=$build_dir/bin:$PATH
examples=$build_dir/examples
bug=$examples/early_read
json() { python3 -c "import json, sys; j = json.load(open(sys.argv[1])); assert $2, j" "$1"; }
line_of() { grep -n "$1" "$source_dir/examples/early_read.cpp" | cut -d: -f1; }

expect 0 '^foothill [0-9]+\.' foothill --version
expect 0 'missing' foothill --help
expect 0 'SIMD scalar, threads 3' env FOOTHILL_SIMD=Scalar FOOTHILL_THREADS=3 foothill info
# Under a launcher each local rank has a device, and a share of the cores.
alone=$(FOOTHILL_BACKEND=cpu FOOTHILL_THREADS='' foothill info | grep -oP 'threads \K[0-9]+')
expect 0 "^device 1 .* threads $((alone > 1 ? alone / 2 : 1))," \
  env FOOTHILL_BACKEND=cpu FOOTHILL_THREADS= LOCAL_WORLD_SIZE=2 foothill info
expect 2 'FOOTHILL_SIMD is "sse"' env FOOTHILL_SIMD=sse foothill info
expect 0 '^suppressions +rules$' env FOOTHILL_SUPPRESS=rules foothill info
expect 0 '^aclnnForeachSqrt ' foothill ops
expect 0 'Chips: Atlas training, Atlas A2' foothill ops addcdiv
expect 0 '^atb::Linear: x, weight, C' foothill ops atb::Linear
expect 0 '^aclnnLayerNormGetWorkspaceSize' foothill ops torch.nn.functional.layer_norm
expect 0 '^aclnnInplaceAddsGetWorkspaceSize' foothill ops aten::add_.Scalar
for pair in linear:Addmm linear:Matmul torch.nn.Conv2d:Convolution F.cross_entropy:NLLLoss torch.linalg.qr:LinalgQr \
  scaled_dot_product_attention:FlashAttentionScore; do
  expect 0 "^aclnn${pair#*:}GetWorkspaceSize" foothill ops "${pair%:*}"
done
expect 1 'no operator Convolve' foothill ops Convolve

# Build scripts read the chip's name like this.
chip() { npu-smi info | awk 'NR == 7 {print $3}'; }
[[ $(chip) == 910B3 && $(FOOTHILL_SOC=ascend310p3 chip) == 310P3 ]] || fail "npu-smi names another chip"
expect 0 'Foothill.*not Ascend cards' npu-smi info
expect 0 '^\| 2 +910B3 ' env FOOTHILL_BACKEND=cpu FOOTHILL_DEVICES=3 npu-smi info
expect 1 'FOOTHILL_SOC is "A100"' env FOOTHILL_SOC=A100 npu-smi info
expect 2 'whose one command is' npu-smi info -t board

for correct in five_operators train_adamw 'early_read --fixed'; do
  # shellcheck disable=SC2086
  expect 0 '0 errors, 0 warnings' foothill check --warnings-as-errors -- "$examples"/$correct
done
expect 1 'error \[missing-sync\]' foothill check --json 'a "report".json' -- "$bug"
for call in 'aclrtMemcpy(' 'aclnnInplaceMuls('; do
  grep -q "early_read.cpp:$(line_of "$call") " output || fail "the report lacks the line of $call"
done
json 'a "report".json' 'j["errors"] == 1 and j["findings"][0]["calls"][1]["call"] == "aclnnInplaceMuls"'
[[ $(grep -c missing-sync output) == 1 ]] || fail "a finding that was seen came twice"
# A test runner hides the output of a test that passes.
# shellcheck disable=SC2016
expect 1 "early_read.cpp:$(line_of 'aclrtMemcpy(') " foothill check -- sh -c '"$0" 2>/dev/null' "$bug"

# shellcheck disable=SC2016
expect 1 '2 errors.*in 2 processes' foothill check -- sh -c '"$0"; "$0"; true' "$bug"
expect 7 'nothing was checked.*status 7' foothill check -- sh -c 'exit 7'
expect 127 'cannot run ./absent' foothill check -- ./absent
expect 0 '^a;b --json$' foothill check -- echo 'a;b' --json
expect 1 'Ascend310B1.*does not have' foothill check --soc ascend310b1 -- "$examples/five_operators"
expect 2 '--soc is "A100".*Ascend910B3' foothill check --soc A100 -- true
expect 2 'not expected: --jason' foothill check --jason -- true
expect 2 'cannot write absent/report' foothill check --json absent/report -- true

for rule in missing-sync '*:main' "missing-sync : early_read.cpp:$(line_of 'aclrtMemcpy(') # known" 'missing-sync:aclnnInplace*'; do
  printf '\xef\xbb\xbf# Known faults\r\n\r\n%s\r\n' "$rule" >rules
  expect 0 '0 errors.*1 suppressed' foothill check --suppress rules -- "$bug"
done
printf 'leak:main\nmissing-sync:other.cpp\n' >rules
expect 1 '1 error' foothill check --suppress rules -- "$bug"
printf 'missing-sync\nleak:absent\n' >rules
expect 0 'rules:2: this suppression matched nothing' foothill check --suppress rules -- "$bug"
! grep -q 'rules:1' output || fail "a suppression that matched was reported"
expect 1 'stopping the program here' foothill check --stop-at-error -- "$bug"
! grep -q '^loss' output || fail "it went on after the first error"
expect 1 'nothing was checked' foothill check --fail-if-unchecked -- true
printf 'leak\r\n\r\nmising-sync:main\r\n' >rules
expect 2 'rules:3: "mising-sync" is no kind' foothill check --suppress rules -- "$bug"

cat >leak.c <<'PROGRAM'
#include "acl/acl.h"
int aclnnNoSuchOp(void) __attribute__((weak)), aclmdlInitDump(void);
int main(void) { void* block; return aclrtSetDevice(0) || aclrtMalloc(&block, 8, 0) || (aclnnNoSuchOp && aclmdlInitDump()); }
PROGRAM
cc leak.c -o leak -I"$source_dir/include" -L"$build_dir/lib64" -lascendcl
expect 0 'warning \[leak\]' foothill check -- ./leak
expect 1 'warning \[leak\]' foothill check --warnings-as-errors -- ./leak
expect 1 '^aclnnNoSuchOp$' foothill missing leak
expect 1 '^aclmdlInitDump .*unsupported: dumps' foothill missing leak
expect 0 'lacks 0' foothill missing "$bug"
echo 'int rtNoSuchCall(void), HcclNoSuchCall(void); int back_end(void) { return rtNoSuchCall() + HcclNoSuchCall(); }' >back_end.c
echo 'int back_end(void); int main(void) { return back_end(); }' >app.c
cc -shared -fPIC back_end.c -o libback_end.so
cc app.c -o app -L. -lback_end -Wl,--allow-shlib-undefined,-rpath,"$PWD"
expect 1 '^app: rtNoSuchCall$' foothill missing "$bug" app
expect 1 '^HcclNoSuchCall$' foothill missing app
rm libback_end.so
expect 1 '^libback_end.so .*not found' foothill missing app
expect 2 'not an ELF' foothill missing leak.c

expect 0 'nothing was traced' foothill trace -o trace.json -- true
# shellcheck disable=SC2016
expect 0 'timeline' foothill trace -o trace.json -- sh -c '"$0" && "$0"' "$examples/five_operators"
json trace.json 'len({e["pid"] for e in j["traceEvents"] if "aclnnAddcdiv" in e["name"] and e["args"]["GB/s"] > 0}) == 2'
json trace.json '{"copy", "wait", "operator"} <= {e.get("cat") for e in j["traceEvents"]}'
json trace.json 'any("self FLOAT [" in c for e in j["traceEvents"] for c in e["args"].get("calls", []))'
