#!/bin/bash
# Runs every linter, for `make lint`. clang-tidy reads the builds that are left in build/.
set -euo pipefail
trap 'echo "lint failed at $0:$LINENO" >&2' ERR
cd "$(dirname "$0")/.."
export GRAFT_MLIR_ROOT=${GRAFT_MLIR_ROOT:-$(realpath -qe .toolchain/llvm || echo /usr/lib/llvm-22)}
llvm=$GRAFT_MLIR_ROOT/bin
tools=.toolchain/bin

$tools/ruff format --check --quiet
$tools/ruff check --quiet
sources=$(git ls-files '*/py.typed' | xargs dirname | xargs dirname | paste -sd:)
PYTHONPATH=$sources $tools/lint-imports --no-cache --no-logo
git ls-files '*/py.typed' | xargs dirname | xargs $tools/mypy --exclude /templates/ scripts/*.py
templates=support/python/triton_graft/templates
for package in "$templates"/*/python/* examples/*/python/*; do
  MYPYPATH=support/python $tools/mypy --no-error-summary "$package"
done
git ls-files '*.cpp' '*.h' | xargs "$llvm/clang-format" --dry-run -Werror

# The tests' plugins, the templates and the example are in no wheel.
for project in support/test/plugin test/traits $templates/{pass,dialect} examples/conversions; do
  build=build/lint-$(basename "$project")
  cmake -GNinja -S "$project" -B "$build" -DGraft_DIR="$PWD/support/cmake" \
    -DCMAKE_CXX_COMPILER="$llvm/clang++" -DCMAKE_EXPORT_COMPILE_COMMANDS=ON > /dev/null
  ninja -C "$build" -t targets all | sed -n 's/^\(generated.*\.inc\):.*/\1/p' |
    xargs ninja -C "$build" > /dev/null
done

# The back end's build has the SDK's sources too, so core's comes first.
pretend=backend/cpu/python/triton_graft_cpu/_pretend/native
loader=backend/cpu/test/run_package.cpp
builds=(build/support)
for project in $(git ls-files '*/CMakeLists.txt' | xargs dirname); do
  for build in build/{,lint-}"$(basename "$project")"; do
    [ ! -e "$build/compile_commands.json" ] || builds+=("$build")
  done
done
git ls-files '*.cpp' ":!$pretend" ":!$loader" |
  xargs $tools/python scripts/tidy.py --builds "${builds[@]}" --sources

# These need PyTorch's headers. The first are compiled at run time, as one unit.
for headers in .venv/lib/python*/site-packages/torch/include; do
  [ -d "$headers" ] || continue
  git ls-files "$pretend/*.cpp" | sed 's|.*|#include "&" // NOLINT|' > build/lint-pretend.cpp
  "$llvm/clang-tidy" --quiet --header-filter="$pretend" build/lint-pretend.cpp -- \
    -std=c++20 -DAT_PER_OPERATOR_HEADERS -I. -isystem "$headers"
  "$llvm/clang-tidy" --quiet $loader -- -std=c++20 -isystem "$headers"
done
