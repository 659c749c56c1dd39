#!/usr/bin/env bash
# The installed headers and libraries agree.
# shellcheck source=tests/system/common.sh
source "$(dirname "$0")/common.sh"
cmake --install "$build_dir" --prefix prefix >/dev/null

# compiles FILE...: as C and as C++
compiles() {
  local strict=(-pedantic -Wall -Wextra -Werror -fsyntax-only -Iprefix/include)
  cc -x c -std=c99 "${strict[@]}" "$@"
  c++ -x c++ -std=c++11 "${strict[@]}" "$@"
}
(cd prefix/include && find . -name '*.h' -printf '#include "%P"\n') >all.c
compiles all.c

# Each header that is written by hand compiles alone. The generated ones are all alike.
grep -v '"aclnnop/' all.c | while read -r include; do
  printf '%s\ntypedef int never_empty;\n' "$include" >"alone_${include//[^a-z]/_}.c"
done
compiles alone_*.c

# Clients include these, whose names do not follow from their operators'.
while read -r header operator; do
  printf '#include "aclnnop/aclnn_%s.h"\nenum { kSize = sizeof &aclnn%s };\n' "$header" "$operator" >"named_$header.c"
done <<'NAMES'
avgpool2d AvgPool2d
avgpool2d_backward AvgPool2dBackward
batch_matmul BatchMatMul
copy InplaceCopy
div InplaceDivs
repeat_interleave RepeatInterleaveIntWithDim
NAMES
compiles named_*.c

# GCC lists the prototypes that it has read. An inline function is static there.
declared() {
  gcc -Iprefix/include -fsyntax-only -aux-info prototypes all.c
  sed -En 's/.*\*\/ extern [^(]*\b((acl|Hccl)\w*) \(.*/\1/p' prototypes
  # These are exported only so that PyTorch's plug-in loads.
  sed -En 's/^ *X\([a-z]+, (\w+),.*/\1/p' "$source_dir/src/api/unsupported_calls.h"
}
exported() { nm -D --defined-only prefix/lib64/lib{ascendcl,nnopbase,opapi,hccl}.so | awk 'NF == 3 {print $3}'; }
diff <(declared | sort -u) <(exported | sort -u) || fail "the headers (<) and the libraries (>) disagree"

# It has no header. These are the functions that PyTorch's plug-in links to.
diff <(printf 'atb::%s\n' CreateContext Destroy{Context,Operation} Utils::GetTensorSize \
  'CreateOperation<atb::infer::'{Elewise,GroupTopk,Linear,PagedAttention,ReshapeAndCache,RmsNorm,Rope,SelfAttention}'Param>' | sort) \
  <(nm -DC --defined-only prefix/lib64/libatb.so | sed -E 's/^\w+ \w (int )?//; s/\(.*//' | sort) ||
  fail "the plug-in (<) and libatb.so (>) disagree"
