#!/usr/bin/env bash
# foothill run, env and doctor, with folders that stand in for PyTorch and for another toolkit.
# shellcheck source=tests/system/common.sh
source "$(dirname "$0")/common.sh"
PATH=$build_dir/bin:$PATH

expect 0 '^\| 2 +310P3 ' foothill run --devices 3 --soc ascend310p3 -- npu-smi info
expect 7 '^a;b --soc$' foothill run -- sh -c 'echo "$@"; exit 7' - 'a;b' --soc
expect 127 'cannot run ./absent' foothill run -- ./absent
expect 2 'no program to run' foothill run
expect 2 '--devices.* 1 to 16' foothill run --devices 0 -- true
expect 2 '--soc is "A100"' foothill env --soc A100
odd="it's \$(a) \"path\""
# shellcheck disable=SC2016
[[ $(LD_LIBRARY_PATH=$odd sh -c 'eval "$(foothill env)"; eval "$(foothill env)"; echo "$LD_LIBRARY_PATH"') == "$build_dir/lib64:$odd" ]] ||
  fail "foothill env changed the text of the path, or added to it twice"

# Without the system's own packages.
/usr/bin/python3 -m venv --without-pip bare
doctor() { PYTHONPATH=$scratch/packages foothill doctor --python bare/bin/python; }
package() {
  mkdir -p "packages/$1"
  echo "${3:-}" >"packages/$1/__init__.py"
  echo "$2" >"packages/$1/version.py"
  rm -rf "packages/$1/__pycache__"
}
expect 0 '^note .*has no torch_npu' doctor
package torch_npu '__version__ = "2.13.0.post1"'
expect 1 'torch is not' doctor
package torch '__version__ = "2.1.0"'
expect 1 'PROBLEM +torch 2.1.0 and torch_npu 2.13.0.post1 do not pair' doctor
package torch '__version__ = "2.13.1+cu130"; cuda = "13.0"'
expect 1 'PROBLEM +torch is a build for CUDA 13.0' doctor
! grep -q 'do not pair' output || fail "one release was taken for two"
package torch '__version__ = "2.13.0"; cuda = None' 'raise ImportError("no libtorch")'
expect 1 'do not compute on npu: ImportError: no libtorch' doctor
grep -q "fix: .*'pytorch-cpu=2.13.0=" output || fail "it does not say which PyTorch the release needs"
package torch_npu '__version__ = "2.7.1.post4"'
package torch '__version__ = "2.7.1"; cuda = None' 'import os; os.abort()'
expect 1 "fix: install PyPI's PyTorch.*torch==2.7.1" doctor
package torch '__version__ = "2.7.1+cu126"; cuda = "12.6"' 'print("sum 3.0"); raise SystemExit'
expect 0 '^ok +torch 2.7.1\+cu126 and torch_npu 2.7.1.post4 compute on npu' doctor
expect 0 "^note .*has no Triton.*pip install 'triton==3.6" doctor
package triton '' "__version__ = '3.3.1'"
expect 0 '^note .*has Triton 3.3.1' doctor
package triton '' "__version__ = '3.6.0'"
expect 0 '^ok +Triton 3.6.0 ' doctor
mkdir -p packages/triton/backends/ascend
expect 1 'PROBLEM +triton-ascend' doctor
rm -r packages

mkdir -p other/lib64
touch other/lib64/libascendcl.so
LD_LIBRARY_PATH=$scratch/other/lib64:$build_dir/lib64 expect 1 'real toolkit first' doctor
LD_LIBRARY_PATH=$build_dir/lib64:$scratch/other/lib64 expect 0 'this shell find Foothill' doctor
ASCEND_HOME_PATH=$scratch/other expect 1 'ASCEND_HOME_PATH names a real toolkit' doctor
FOOTHILL_SIMD=sse expect 1 'PROBLEM +FOOTHILL_SIMD is "sse"' doctor
FOOTHILL_BACKEND=cuda FOOTHILL_NVRTC=absent expect 1 'PROBLEM .*needs (the NVIDIA driver|a GPU|NVRTC)' doctor

expect 1 'apt-get install .*libfmt-dev' cmake -S "$source_dir" -B lacking -DCMAKE_DISABLE_FIND_PACKAGE_fmt=ON
