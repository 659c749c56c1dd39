# shellcheck shell=bash disable=SC2034
# What the developer scripts share. They run from the top of the checkout.

build_packages=(g++ cmake ninja-build pkg-config ccache libhwy-dev libsleef-dev libfmt-dev nlohmann-json3-dev libcli11-dev libdw-dev libgloo-dev)
test_packages=(libgtest-dev libgmock-dev git patchelf iproute2 python3 python3-pytest python3-numpy python3-torch)
clang_packages=(clang-19 libclang-rt-19-dev llvm-19)
lint_packages=(clang-format-19 clang-tidy-19 shellcheck)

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

# configure FOLDER [OPTION...]
configure() {
  need "${build_packages[@]}"
  cmake -S . -B "$1" -G Ninja --log-level=WARNING -DCMAKE_CXX_COMPILER_LAUNCHER=ccache "${@:2}" >/dev/null
}

configure_clang() {
  need "${test_packages[@]}" "${clang_packages[@]}"
  CC=clang-19 CXX=clang++-19 configure "$@" -DFOOTHILL_DEVELOP=ON
}

# build FOLDER TARGET...
build() { cmake --build "$1" --parallel "$(nproc)" --target "${@:2}" >&2; }

# check FOLDER [CTEST OPTION...]
check() { ctest --test-dir "$1" --parallel "$(nproc)" --output-on-failure --no-tests=error --timeout 900 "${@:2}"; }
