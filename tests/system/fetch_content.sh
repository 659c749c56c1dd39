#!/usr/bin/env bash
# CMake's FetchContent, from a git URL.
# shellcheck source=tests/system/common.sh
source "$(dirname "$0")/common.sh"
mkdir origin
git -C "$source_dir" ls-files -z --cached --others --exclude-standard | tar -C "$source_dir" --null --ignore-failed-read -T - -c | tar -x -C origin
git -C origin init -q -b main
git -C origin add -A
git -C origin -c user.name=test -c user.email=test@localhost commit -qm snapshot
cp "$source_dir"/examples/{five_operators.cpp,device.h} "$source_dir"/tests/system/consumer/CMakeLists.txt .

# A debug build is quick, and also shows that kernels are right without the optimiser's tail calls.
cmake -S . -B build -G Ninja -DCMAKE_BUILD_TYPE=Debug -DCMAKE_CXX_FLAGS_DEBUG= -DFOOTHILL_URL="file://$scratch/origin" >/dev/null
cmake --build build --target app --parallel "$(nproc)" >/dev/null
expect_example build/app
[[ -z $(find build/_deps/foothill-build -name tests -o -name bench -o -name examples) ]] || fail "it configured Foothill's own tests"
