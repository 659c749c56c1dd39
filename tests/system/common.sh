# shellcheck shell=bash
# Sourced by the script tests, whose argument is the build folder. They run in an empty folder outside the checkout.
set -euo pipefail
source_dir=$(realpath "$(dirname "$0")/../..")
build_dir=$(realpath "$1")
export source_dir build_dir
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

fail() {
  echo "FAILED: $*" >&2
  exit 1
}

# expect STATUS PATTERN COMMAND...: the command exits with STATUS and prints a match. Its output is left in ./output.
expect() {
  local wanted=$1 pattern=$2 status=0
  shift 2
  "$@" >output 2>&1 || status=$?
  if ((status != wanted)) || ! grep -Eq -- "$pattern" output; then
    cat output >&2
    fail "$* gave status $status; wanted $wanted and /$pattern/"
  fi
}

# The program, built from examples/five_operators.cpp, prints what it should.
expect_example() {
  "$@" | diff - "$source_dir/examples/five_operators.expected" || fail "$* printed something else"
}
