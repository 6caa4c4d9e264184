#!/bin/bash
# Installs MLIR 22 and the build tools where they are missing, and makes .toolchain.
set -euo pipefail
python=$1
root=${GRAFT_MLIR_ROOT:-/usr/lib/llvm-22}
packages=(libmlir-22-dev mlir-22-tools llvm-22-dev llvm-22-tools clang-22 lld-22 clang-format-22
  clang-tidy-22 g++ binutils ccache cmake ninja-build git libzstd-dev zlib1g-dev python3-dev
  python3-venv)

has_everything() {
  local file
  for file in lib/libMLIRIR.a lib/libLLVMCore.a bin/{mlir-tblgen,FileCheck,clang++,ld.lld} \
    bin/{clang-format,clang-tidy}; do
    [[ -e $root/$file ]] || return 1
  done
  for file in cmake ninja ccache g++; do
    command -v $file > /dev/null || return 1
  done
  [[ $(g++ -print-file-name=libzstd.a) == /* && $(g++ -print-file-name=libz.a) == /* ]] &&
    "$python" -c 'import ensurepip, os, sysconfig
assert os.path.exists(sysconfig.get_path("include") + "/Python.h")' 2> /dev/null
}

if ! has_everything; then
  as_root=()
  ((EUID == 0)) || as_root=(sudo)
  if ! { "${as_root[@]}" apt-get update -q &&
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
      apt-get install -qy --no-install-recommends "${packages[@]}"; }; then
    cat >&2 << END

Graft builds against MLIR 22, with its static libraries. Install these packages, from Debian or,
on Ubuntu, from LLVM's own apt repository:

  ${packages[*]}

For an LLVM 22 in another place, with MLIR, Clang, LLD and FileCheck, set GRAFT_MLIR_ROOT to it.
END
    exit 1
  fi
fi

"$python" -m venv .toolchain
.toolchain/bin/pip install --quiet --disable-pip-version-check \
  uv scikit-build-core hatchling auditwheel patchelf 'ruff==0.17.8' 'mypy==2.5.0' numpy
