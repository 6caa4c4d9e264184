#!/bin/bash
# Runs every linter. clang-tidy reads the builds that `make wheels` leaves in build/.
set -euo pipefail
cd "$(dirname "$0")/.."
llvm=${GRAFT_MLIR_ROOT:-/usr/lib/llvm-22}/bin
tools=.toolchain/bin

$tools/ruff format --check --quiet
$tools/ruff check --quiet
git ls-files '*/py.typed' | xargs dirname | xargs $tools/mypy scripts/run_tests.py
git ls-files '*.cpp' '*.h' | xargs "$llvm/clang-format" --dry-run -Werror

# Test plugins and templates have no build here, so they borrow the flags of a plugin that has.
git ls-files '*.cpp' | while read -r source; do
  build=$(grep -lF "/$source\"" build/support/compile_commands.json build/*/compile_commands.json |
    head -1 || true)
  echo "-p $(dirname "${build:-build/standalone/compile_commands.json}") $source"
done | xargs -L1 -P"$(nproc)" "$llvm/clang-tidy" --quiet
