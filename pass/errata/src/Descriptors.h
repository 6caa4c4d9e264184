//===- Descriptors.h - The uses of descriptors that a kernel makes --------===//

#ifndef GRAFT_ERRATA_DESCRIPTORS_H
#define GRAFT_ERRATA_DESCRIPTORS_H

#include "Fields.h"

namespace errata {

inline bool isDescriptor(Value value) {
  return isa<tt::TensorDescType>(value.getType());
}

inline bool isDescriptorWrite(Operation *op) {
  return isa<tt::DescriptorStoreOp, tt::DescriptorReduceOp,
             tt::DescriptorScatterOp>(op);
}

inline bool isDescriptorRead(Operation *op) {
  return isa<tt::DescriptorLoadOp, tt::DescriptorGatherOp>(op);
}

/// Where a read or a write starts along each dimension. For the rows of a
/// gather or a scatter, that is a block.
inline MutableArrayRef<OpOperand> getStarts(Operation *access) {
  bool hasValueFirst =
      isa<tt::DescriptorStoreOp, tt::DescriptorReduceOp>(access);
  return access->getOpOperands()
      .drop_front(hasValueFirst ? 2 : 1)
      .drop_back(isa<tt::DescriptorScatterOp>(access) ? 1 : 0);
}

struct DescriptorUses {
  explicit DescriptorUses(Search &search);

  /// The ops that use a descriptor of the kernel's own making, other than to
  /// pass it on: straight from its maker, or through a branch or a loop.
  SmallVector<Operation *> direct, carried;
  /// Whether `carryFields` and `exposeFields` can follow them all.
  bool canCarry = true;
};

/// Whether each use of the chosen makers' descriptors is a read or a write
/// whose extents can be had. If so, and the search cures, calls `visit` with
/// these.
bool visitExtents(Search &search,
                  function_ref<bool(tt::MakeTensorDescOp)> isChosen,
                  function_ref<void(Operation *, ValueRange)> visit);

} // namespace errata

#endif // GRAFT_ERRATA_DESCRIPTORS_H
