#!/usr/bin/env bash
# foothill install vllm, and what doctor says of vLLM. pip is real, but has only a folder of made-up packages.
# shellcheck source=tests/system/common.sh
source "$(dirname "$0")/common.sh"
cmake --install "$build_dir" --prefix prefix >/dev/null
PATH=$scratch/prefix/bin:$PATH
export PIP_CONFIG_FILE=/dev/null PIP_NO_INDEX=1 PIP_FIND_LINKS=$scratch/index PIP_DISABLE_PIP_VERSION_CHECK=1

python="$scratch/it's here/bin/python"
/usr/bin/python3 -m venv "it's here"
packages=$(echo "$scratch/it's here"/lib/*/site-packages)
pip() { "$python" -m pip -q "$@"; }
install() { foothill install vllm --python "$python"; }
doctor() { foothill doctor --python "$python"; }

# put FILE TEXT
put() {
  mkdir -p "$(dirname "$1")"
  printf '%s\n' "$2" >"$1"
}

# describe FOLDER NAME VERSION [REQUIREMENT]: the metadata of a package that is in the folder
describe() {
  local info=$1/$2-$3.dist-info
  rm -rf "$1/$2"-*.dist-info
  put "$info/METADATA" "$(printf 'Metadata-Version: 2.1\nName: %s\nVersion: %s\n%s' "$2" "$3" "${4:+Requires-Dist: $4}")"
  put "$info/WHEEL" $'Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any'
  put "$info/RECORD" "${info##*/}/METADATA,,"
}
have() { describe "$packages" "$@"; }

# offer NAME VERSION [REQUIREMENT]: a wheel of what is in sources/NAME
offer() {
  describe "sources/$1" "$@"
  mkdir -p index
  (cd "sources/$1" && /usr/bin/python3 -m zipfile -c "$scratch/index/$1-$2-py3-none-any.whl" ./*)
}

expect 2 'sglang not in \{vllm\}' foothill install sglang
expect 127 'cannot run ./absent' foothill install vllm --python ./absent
expect 0 '^note .*has no vLLM.*: foothill install vllm' doctor

expect 1 'has no torch_npu.*Nothing was changed' install
have torch_npu 2.9.1
expect 1 'has torch_npu 2.9.1, and vLLM needs 2.13.0 or 2.10.0' install
have torch_npu 2.10.0.post4
have torch 2.13.0
expect 1 'needs the CPU build of torch 2.10.0' install
have torch 2.10.0
put "$packages/torch/__init__.py" ''
put "$packages/torch/version.py" '__version__ = "2.10.0"; cuda = "12.8"'
expect 1 'needs the CPU build of torch 2.10.0' install
put "$packages/torch/version.py" '__version__ = "2.10.0"; cuda = None'
expect 1 "^fix: micromamba install .*'torchvision=0.25.0=cpu\*'" install
have torchvision 0.25.0
have triton_ascend 3.2.2
expect 1 '^fix: .*pip uninstall triton-ascend triton' install
rm -r "$packages"/triton_ascend-*
have vllm 0.23.0 'torch==2.11.0'
expect 1 'vLLM 0.23.0 is a build for another device' install
have vllm 0.23.0
expect 1 'this failed: .* download .*vllm-ascend==0.23.0' install

plug_in=sources/vllm_ascend/vllm_ascend
put $plug_in/__init__.py $'# Lines end as they did.\r'
put "$plug_in/ops/a, b.py" 'print("é")'
put $plug_in/config/metrics.yaml 'a: 1'
cp -r $plug_in kept
put $plug_in/ops/attention.py "# $(printf '%s ' CANN Open Software)"
put $plug_in/libkernels.so.1 ''
put $plug_in/extension.cpython-311-x86_64-linux-gnu.so ''
put $plug_in/include/kernels.h ''
for name in a.py b.json c.o d.h e.cpp f.ini; do put $plug_in/_cann_ops_custom/$name "$(printf '%999s' '')"; done
offer vllm_ascend 0.23.0 triton-ascend
offer triton_ascend 3.2.2
for name in decorator msgpack numba pandas scipy; do offer $name 1.0; done
offer triton 3.6.0
offer fastapi 0.123.0

offer torch 2.11.0
offer transformers 5.5.4 'torch>=2.11'
expect 1 'this failed: .* install ' install
[[ -e $packages/torch-2.10.0.dist-info ]] || fail "torch was replaced"
offer transformers 5.5.4 torch

pip install --no-deps vllm-ascend
expect 1 "^PROBLEM +vllm_ascend holds 10 of the vendor's files" doctor
for _ in first second; do
  expect 0 '^Installed vLLM 0.23.0 and vllm-ascend 0.23.0' install
  diff -r -x __pycache__ kept "$packages/vllm_ascend" || fail "the plug-in is not its Python and data, byte for byte"
done
for line in '6 files, 6.0 kB: kernels' 'in vllm_ascend/_cann_ops_custom/$' '2 files, .*: compiled' '1 file, .*CANN licence' \
  'ops/attention.py$' '1 file, .*neither Python'; do
  grep -q "$line" output || fail "the list of what is left out lacks /$line/"
done
[[ -e $packages/triton-3.6.0.dist-info && ! -e $packages/triton_ascend-3.2.2.dist-info ]] || fail "Triton is not upstream's"

# pip does not check a RECORD.
foothill run -- "$python" - index/vllm_ascend-*.whl <<'PROGRAM'
import base64, csv, hashlib, pathlib, sys, zipfile
from foothill_vllm.wheel_filter import filter_wheel

filter_wheel(pathlib.Path(sys.argv[1]), pathlib.Path("filtered.whl"))
wheel = zipfile.ZipFile("filtered.whl")
*rows, last = csv.reader(wheel.read("vllm_ascend-0.23.0.dist-info/RECORD").decode().splitlines())
assert [row[0] for row in [*rows, last]] == wheel.namelist() and len(rows) == 5, rows
for name, digest, size in rows:
    assert base64.urlsafe_b64decode(digest.removeprefix("sha256=") + "=") == hashlib.sha256(wheel.read(name)).digest()
    assert int(size) == len(wheel.read(name))
PROGRAM

expect 0 '^ok +vLLM 0.23.0 and vllm-ascend 0.23.0 are a pair that works, with --enforce-eager' doctor
have vllm 0.35.0
expect 1 '^PROBLEM +vLLM 0.35.0 and vllm-ascend 0.23.0 do not pair' doctor
grep -q '^ *fix: foothill install vllm' output || fail "it does not say how to mend the pair"
have vllm 0.23.0 'torch==2.11.0'
expect 1 '^PROBLEM +vLLM 0.23.0 is a build for another device' doctor
have vllm 0.23.0+empty
have torch_npu 2.13.0
expect 1 '^PROBLEM .* are for torch_npu 2.10.0, but there is 2.13.0' doctor

pip uninstall -y vllm-ascend
[[ ! -e $packages/vllm_ascend ]] || fail "pip could not remove the plug-in"
expect 0 '^note .*has vLLM 0.23.0\+empty, but not its Ascend plug-in' doctor
have vllm_ascend 0.18.0
expect 0 '^note .*vllm-ascend 0.18.0 have not been tried' doctor
rm -r "$packages"/vllm-*
expect 1 '^PROBLEM +vllm-ascend 0.18.0 is installed, but vLLM is not' doctor
