//===- OpTraits.h - What every stage asks about an op or a block ----------===//

#ifndef GRAFT_CPU_OPTRAITS_H
#define GRAFT_CPU_OPTRAITS_H

#include "Options.h"

namespace graft::cpu {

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

/// The type of the elements that a load or a store accesses.
inline Type getPointee(Operation *op) {
  return getElementTypeOrSelf(tt::getPointeeType(op->getOperand(0).getType()));
}

/// The mask of a load, a store or an atomic, or null.
Value getAccessMask(Operation *op);

/// "FILE:LINE".
std::string getSourceLine(Operation *op);

/// The place of `location` and those of its callers, innermost first.
SmallVector<FileLineColRange> getCallChain(Location location);

/// Whether `op` is a pure function of one element of each operand.
bool isElementwise(Operation *op);

/// Whether `region` is one block of such ops, and so can run on vectors.
bool isVectorizable(Region &region);

/// Whether `op` gives blocks whose elements can each be computed alone, so that
/// it needs no loop of its own.
bool isLazy(Operation *op);

/// Whether `value` is as cheap to compute along one dimension as along another.
bool isFreeToTranspose(Value value);

/// Whether `op` is a transpose that is worth doing in registers, tile by tile.
bool isTileTranspose(Operation *op);

/// Roughly how many instructions `op` takes for one vector.
unsigned getCost(Operation *op);

} // namespace graft::cpu

#endif // GRAFT_CPU_OPTRAITS_H
