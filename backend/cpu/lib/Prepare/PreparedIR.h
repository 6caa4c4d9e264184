//===- PreparedIR.h - What the passes add to Triton's ops -----------------===//

#ifndef GRAFT_CPU_PREPARE_PREPAREDIR_H
#define GRAFT_CPU_PREPARE_PREPAREDIR_H

#include "llvm/ADT/StringRef.h"

namespace graft::cpu {

/// A descriptor or block pointer becomes a record with these fields, the first
/// of which are those of a HostDescriptor. An `unrealized_conversion_cast` of
/// all the fields makes one, and a cast with the attribute `kFieldAttr` reads
/// that field.
enum Field : unsigned {
  kBase = 0,
  kShape = 1,
  kStrides = 6,
  kPadWithNaN = 11,
  kRoundToTF32 = 12,
  kOffsets = 13,
  kFieldCount = 18
};
constexpr llvm::StringLiteral kFieldAttr = "field";

/// On a kernel that has marks for coverage: the text of each, in order.
constexpr llvm::StringLiteral kMarksAttr = "cpu.marks";

} // namespace graft::cpu

#endif // GRAFT_CPU_PREPARE_PREPAREDIR_H
