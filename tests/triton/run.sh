#!/usr/bin/env bash
# The tests of Triton kernels, on an installed Foothill and with an empty cache.
#   run.sh BUILD_FOLDER [PYTEST_OPTION...]
# shellcheck source=tests/system/common.sh
source "$(dirname "$0")/../system/common.sh"
cmake --install "$build_dir" --prefix prefix >/dev/null
TRITON_CACHE_DIR=$scratch/cache prefix/bin/foothill run -- \
  "$source_dir/scripts/triton-python" -m pytest -q -p no:cacheprovider "$source_dir/tests/triton" "${@:2}"
