#!/usr/bin/env bash
# The tests of Triton kernels, on an installed Foothill and with an empty cache.
#   run.sh BUILD_FOLDER [PYTEST_OPTION...]
# shellcheck source=tests/system/common.sh
source "$(dirname "$0")/../system/common.sh"
(cd "$source_dir" && source scripts/common.sh && triton_environment)
cmake --install "$build_dir" --prefix prefix >/dev/null
TRITON_CACHE_DIR=$scratch/cache prefix/bin/foothill run -- \
  "$source_dir/build/triton/bin/python" -B -m pytest -q -p no:cacheprovider "$source_dir/tests/triton" "${@:2}"
