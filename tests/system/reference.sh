#!/usr/bin/env bash
# The reference follows from the definitions, and the README has its counts.
# shellcheck source=tests/system/common.sh
source "$(dirname "$0")/common.sh"
"$build_dir/tools/foothill_generate" reference .
for part in operators.md operators; do
  diff -r "$source_dir/docs/$part" "$part" || fail "docs/$part is stale; run ./dev reference"
done

guesses=$(grep -Eo '[0-9]+ of the [0-9]+ signatures' operators.md)
read -r _ _ _ total _ <<<"$guesses"
for phrase in "$guesses" "$total \`aclnn\` operators"; do
  [[ $(tr -s ' \n' ' ' <"$source_dir/README.md") == *[^0-9]"$phrase"* ]] || fail "README.md should say: $phrase"
done
