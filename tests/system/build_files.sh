#!/usr/bin/env bash
# The places where existing build files look for the toolkit, in the Foothill that the environment names.
# shellcheck source=tests/system/common.sh
source "$(dirname "$0")/common.sh"
cat >program.c <<'PROGRAM'
#include "acl/acl.h"
#include "aclnnop/level2/aclnn_add.h"
int main(void) { return aclInit(0) || aclnnAddGetWorkspaceSize(0, 0, 0, 0, 0, 0) != 161001 || aclFinalize(); }
PROGRAM

builds_with() {
  cc program.c -o program -I"$1" -L"$2" -lascendcl -lopapi -lruntime
  ./program || fail "the program that was built with $1 and $2 fails"
}

for root in "$ASCEND_CUSTOM_PATH/ascend-toolkit/latest" "$ASCEND_HOME" "$ASCEND_HOME/latest/$(uname -m)-linux" \
  "$ASCEND_TOOLKIT_HOME"/{fwkacllib,acllib}; do
  builds_with "$root/include" "$root/lib64"
  builds_with "$root/include" "$root/lib64/stub"
done
builds_with "$(pkg-config --variable=includedir foothill | xargs)" "$(pkg-config --variable=libdir foothill | xargs)"

FOOTHILL_SOC=Ascend910B3 FOOTHILL_BACKEND=cpu python3 -B "$source_dir/tests/system/consumer/use_pyacl.py" >/dev/null

# Sourced through a link, it sets what the command does.
ln -s "$ASCEND_HOME/ascend-toolkit/set_env.sh" linked.sh
# shellcheck disable=SC2016
diff <(env -i PATH=/usr/bin:/bin XDG_CACHE_HOME="${XDG_CACHE_HOME:-}" bash -c 'source linked.sh; env' | sort) \
  <(env -i PATH=/usr/bin:/bin XDG_CACHE_HOME="${XDG_CACHE_HOME:-}" bash -c 'eval "$("$0" env)"; env' "$ASCEND_HOME/bin/foothill" | sort) ||
  fail "set_env.sh and foothill env disagree"
