# shellcheck shell=bash disable=SC2034
# What the developer scripts share. They run from the top of the checkout.

build_packages=(g++ cmake ninja-build pkg-config ccache libhwy-dev libsleef-dev libfmt-dev nlohmann-json3-dev libcli11-dev libdw-dev libgloo-dev)
test_packages=(libgtest-dev libgmock-dev git patchelf iproute2 python3 python3-venv python3-pytest python3-numpy python3-torch)
clang_packages=(clang-19 libclang-rt-19-dev llvm-19)
# Before 22, clang-tidy spends most of its time in the system headers.
lint_packages=(clang-format-19 clang-tidy-22 shellcheck)
triton_release=triton==3.6.0

# The build folders differ only in their options, so they can share compiled files.
export CCACHE_BASEDIR=$PWD CCACHE_NOHASHDIR=1

as_root() { if ((EUID == 0)); then "$@"; else sudo "$@"; fi; }

# Installs the Debian packages that are missing. On another system it is up to the user.
need() {
  command -v apt-get >/dev/null || return 0
  local package missing=()
  for package; do
    [[ $(dpkg-query -W -f '${db:Status-Abbrev}' "$package" 2>/dev/null) == ii* ]] || missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0
  echo "Installing ${missing[*]}" >&2
  as_root apt-get update -qq
  as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# Empty if there is none.
conda_tool() { { command -v micromamba mamba conda || true; } | sed -n 1p; }

python_tools() {
  local wanted='ruff==0.8.4 mypy==1.14.0 pytest==8.3.4 scikit-build-core==0.11.6 wheel==0.45.1'
  [[ $(cat build/venv/installed 2>/dev/null) != "$wanted" ]] || return 0
  need python3-venv
  /usr/bin/python3 -m venv build/venv
  xargs build/venv/bin/pip install -q <<<"$wanted" >&2
  echo "$wanted" >build/venv/installed
}

# conda_packages FOLDER PACKAGE...: makes an environment from conda-forge, unless it is there.
conda_packages() {
  local tool
  [[ $(cat "$1/installed" 2>/dev/null) != "${*:2}" ]] || return 0
  tool=$(conda_tool)
  [[ -n $tool ]] || { echo "This needs micromamba, mamba or conda on the PATH, to install ${*:2}" >&2; exit 1; }
  rm -rf "$1"
  "$tool" create -y -q -p "$1" --override-channels -c conda-forge "${@:2}" >&2
  echo "${*:2}" >"$1/installed"
}

# pytorch_environment FOLDER VERSION [CONDA PACKAGE...]: that release of torch_npu, with a PyTorch that it can share a process with.
pytorch_environment() {
  local torch=${2%.post*}
  rm -rf "$1"
  if [[ $torch == 2.7.1 ]]; then
    conda_packages "$1" python=3.12 pip numpy pyyaml "${@:3}"
    "$1/bin/pip" install -q --no-compile "torch==$torch"
  else
    conda_packages "$1" python=3.12 "pytorch-cpu=$torch=cpu_mkl*" pip numpy pyyaml "${@:3}"
  fi
  "$1/bin/pip" install -q --no-deps "torch_npu==$2"
  # These are the vendor's headers, whose licence bars their use here. Nothing needs them at run time.
  rm -r "$1/lib/python3.12/site-packages/torch_npu/include"
}

# configure FOLDER [OPTION...]
configure() {
  need "${build_packages[@]}"
  cmake -S . -B "$1" -G Ninja --log-level=WARNING -DCMAKE_CXX_COMPILER_LAUNCHER=ccache "${@:2}" >/dev/null
}

configure_clang() {
  need "${test_packages[@]}" "${clang_packages[@]}"
  CC=clang-19 CXX=clang++-19 configure "$@" -DFOOTHILL_DEVELOP=ON
}

# With conda-forge's compilers, glibc 2.28 and libraries, and with the C++ library linked in.
portable_tools=$PWD/build/portable-tools
configure_portable() {
  local platform=linux-64 compilers link="-static-libstdc++ -Wl,--as-needed,--exclude-libs,ALL,-rpath-link,$portable_tools/lib"
  [[ $(uname -m) == x86_64 ]] || platform=linux-aarch64
  conda_packages "$portable_tools" {gcc,gxx}_$platform=13 sysroot_$platform=2.28 libhwy sleef fmt nlohmann_json cli11 \
    elfutils zlib liblzma-devel
  compilers=$portable_tools/bin/$(uname -m)-conda-linux-gnu
  CC=$compilers-gcc CXX=$compilers-g++ PKG_CONFIG_LIBDIR=$portable_tools/lib/pkgconfig configure "$1" \
    -DCMAKE_PREFIX_PATH="$portable_tools" -DCMAKE_{EXE,SHARED}_LINKER_FLAGS="$link" -DFOOTHILL_GLOO=OFF
}

# build FOLDER TARGET...
build() { cmake --build "$1" --parallel "$(nproc)" --target "${@:2}" >&2; }

# check FOLDER [CTEST OPTION...]
check() { ctest --test-dir "$1" --parallel "$(nproc)" --output-on-failure --no-tests=error --timeout 900 "${@:2}"; }
