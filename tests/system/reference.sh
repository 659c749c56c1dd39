#!/usr/bin/env bash
# shellcheck source=tests/system/common.sh
source "$(dirname "$0")/common.sh"
"$build_dir/tools/foothill_generate" reference .
for part in operators.md operators; do
  diff -r "$source_dir/docs/$part" "$part" || fail "docs/$part is stale; run ./dev reference"
done
