//===- Window.h - A load of a matrix that need not be made ----------------===//

#ifndef GRAFT_CPU_CODEGEN_WINDOW_H
#define GRAFT_CPU_CODEGEN_WINDOW_H

#include "CodeGen/Kernel.h"

namespace graft::cpu {

/// The part of memory that a load reads: lines of neighbours, from the block's
/// first element on. The rest of the block is zero.
struct Window {
  /// Whether the load is such this time. If not, the others mean nothing.
  Reg isValid;
  Reg base;
  /// In bytes.
  Reg stride;
  /// The lines, and the elements of each.
  std::array<Reg, 2> extents;
  /// As in a Factor. It is null if the lines are always evenly spaced.
  Reg table = nullptr;
};

/// These emit the tests and the measures for the first `needed` lines and
/// elements of `load`, whose `other` is uniform, or emit nothing if they
/// cannot. The first goes by the index analysis. The second looks at the
/// addresses, and takes a `table` of one `i64` for each line.
std::optional<Window> emitWindow(Kernel &k, tt::LoadOp load,
                                 std::array<Reg, 2> needed);
std::optional<Window> emitSurvey(Kernel &k, tt::LoadOp load,
                                 std::array<Reg, 2> needed,
                                 const Buffer &table);

/// Whether the lanes that are `needed` and not `read` are zero.
Reg emitIsPaddedWithZeros(Kernel &k, tt::LoadOp load, std::array<Reg, 2> read,
                          std::array<Reg, 2> needed);

} // namespace graft::cpu

#endif // GRAFT_CPU_CODEGEN_WINDOW_H
