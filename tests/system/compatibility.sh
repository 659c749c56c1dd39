#!/usr/bin/env bash
# Everything in the baseline is still there, unchanged. A guess may have been confirmed.
# shellcheck source=tests/system/common.sh
source "$(dirname "$0")/common.sh"
cmake --install "$build_dir" --prefix prefix >/dev/null
"$source_dir/scripts/interface" prefix >current
lost=$(LC_ALL=C comm -23 "$source_dir/tests/system/interface.txt" current | sed '/^guessed /d')
[[ -z $lost ]] || fail "programs that use these would break:"$'\n'"$lost"

# A call that is declared is exported, and the other way round, apart from the list of unsupported ones.
declared() {
  sed -En 's/^function .* \**((acl|Hccl)[A-Za-z0-9]*) \(.*/\1/p' current | grep -vx HcclCommConfigInit # which is inline
  sed -En 's/^ *X\([a-z]+, (\w+),.*/\1/p' "$source_dir/src/api/unsupported_calls.h"
}
diff <(declared | sort -u) <(awk '$1 == "symbol" {print $3}' current | sort -u) ||
  fail "the headers and the libraries disagree"

(cd prefix/include && find . -name '*.h' -printf '#include "%P"\n') >all.c
cc -std=c99 -pedantic -Wall -Wextra -Werror -fsyntax-only -Iprefix/include all.c
c++ -x c++ -std=c++11 -pedantic -Wall -Wextra -Werror -fsyntax-only -Iprefix/include all.c
