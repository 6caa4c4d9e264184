//===- Options.h - What the code generator is asked for -------------------===//

#ifndef GRAFT_CPU_OPTIONS_H
#define GRAFT_CPU_OPTIONS_H

#include "graft/Dialect/TT/Dialect.h"

namespace graft::cpu {

using namespace mlir;
namespace tt = mlir::triton;

struct Options {
  /// Report every access to the runtime's checker.
  bool check = false;
  /// Use neither strides nor bounds, and fuse no load.
  bool general = false;
  /// Let a product and a sum round once, as on a GPU.
  bool contract = true;
};

/// What the choice of loops and instructions depends on.
struct Machine {
  unsigned vectorBytes = 16;
  unsigned vectorRegisters = 16;
  /// The narrowest element that has a masked load and store.
  unsigned minMaskedBytes = ~0U;
  bool isX86 = false;
  /// Whether it can compare and swap 16 bytes.
  bool hasWideAtomics = true;
  /// Whether it has VNNI for its vectors; see CodeGen/ByteDot.h.
  bool hasByteDots = false;
};

constexpr int64_t kBytesPerWord = 4;

/// A scalar's shape is empty.
inline ArrayRef<int64_t> getShape(Value value) {
  auto type = dyn_cast<RankedTensorType>(value.getType());
  return type ? type.getShape() : ArrayRef<int64_t>();
}

inline bool isBlock(Value value) {
  return isa<RankedTensorType>(value.getType());
}

/// The last dimension whose extent is not 1, along which loops are vectorised.
inline unsigned getInnerDim(ArrayRef<int64_t> shape) {
  for (unsigned dim = shape.size(); dim-- > 0;)
    if (shape[dim] != 1)
      return dim;
  return shape.size() - 1;
}

} // namespace graft::cpu

#endif // GRAFT_CPU_OPTIONS_H
