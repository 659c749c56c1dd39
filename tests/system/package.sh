#!/usr/bin/env bash
# Each way of using an unpacked and moved tarball.
# shellcheck source=tests/system/common.sh
source "$(dirname "$0")/common.sh"
tar -xf "$("$source_dir/scripts/package" "$build_dir" "$scratch/dist" | grep '\.tar\.gz$')"
prefix="$scratch/moved here"
mv foothill-* "$prefix"
rm -r dist
cp -r "$source_dir"/examples/{five_operators.cpp,device.h} "$source_dir"/tests/system/consumer/* .

for binary in "$prefix"/bin/* "$prefix"/lib64/lib{opapi,hccl,atb,foothill_gloo}.so; do
  outside=$(ldd "$binary" | grep '=>' | grep -v "=> $prefix/" | grep -Ev '^\s*lib(c|m|stdc\+\+|gcc_s)\.so' || true)
  [[ -z $outside ]] || fail "the package needs $outside"
done

# The probe must find a card's libraries, and not those beside it.
expect 2 'cannot load libascendcl.so' env -u LD_LIBRARY_PATH "$prefix/bin/foothill" probe

cmake -S . -B found -G Ninja -DCMAKE_PREFIX_PATH="$prefix" >/dev/null
cmake --build found >/dev/null
expect_example found/app

python3 load_by_name.py "$prefix/lib64"

# shellcheck source=/dev/null
source "$prefix/set_env.sh"
[[ $ASCEND_HOME_PATH == "$prefix" && $ASCEND_TOOLKIT_HOME == "$prefix" ]] || fail "set_env.sh names another folder"
[[ -d $ASCEND_OPP_PATH ]] || fail "ASCEND_OPP_PATH names no folder"
expect 0 'from Foothill' npu-smi info
"$source_dir/tests/system/build_files.sh" "$build_dir"
c++ -c five_operators.cpp -I"$ASCEND_HOME_PATH/include"
c++ five_operators.o -o linked -L"$ASCEND_HOME_PATH/runtime/lib64/stub" -lascendcl -lnnopbase -lopapi -lacl_op_compiler
expect_example ./linked
expect 0 '0 errors' foothill check -- ./linked
needed=$(readelf -d linked | sed -n 's/.*Shared library: \[\(.*\)\]/\1/p' | grep -Ev '^lib(c|m|stdc\+\+|gcc_s)\.so' | xargs)
[[ $needed == 'libascendcl.so libnnopbase.so libopapi.so' ]] || fail "a program records $needed, not the vendor's names"

pkg-config --cflags --libs foothill | xargs c++ five_operators.cpp -o configured
expect_example ./configured

# CMake would take an empty prefix to mean /usr/local. Should the guard fail, DESTDIR keeps the files in here.
expect 2 'usage' env DESTDIR="$scratch" "$source_dir/dev" install ''
expect 2 'usage' "$source_dir/dev" demo alpaca
expect 2 'not a checkout of llama.cpp' "$source_dir/dev" demo llama .

cc load_by_name.c -o loader -ldl
./loader
