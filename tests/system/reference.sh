#!/usr/bin/env bash
# shellcheck source=tests/system/common.sh
source "$(dirname "$0")/common.sh"
"$build_dir/tools/foothill_generate" reference | diff "$source_dir/docs/operators.md" - ||
  fail "docs/operators.md is stale; run ./dev reference"
