#!/bin/bash
# Puts a wheel in a folder, in place of any earlier one. A native wheel gets the manylinux tag that
# its binaries earn.
set -euo pipefail
wheel=$1
folder=$2
name=$(basename "$wheel")
mkdir -p "$folder"
rm -f "$folder/${name%%-*}"-*.whl
if [[ $name == *-any.whl ]]; then
  cp "$wheel" "$folder"
else
  PATH=$(dirname "$0")/../.toolchain/bin:$PATH
  log=$(auditwheel repair --wheel-dir "$folder" "$wheel" 2>&1) || { echo "$log" >&2; exit 1; }
fi
