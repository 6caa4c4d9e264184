//===- Overlap.h - Whether a store can share a loop with loads ------------===//

#ifndef GRAFT_CPU_CODEGEN_OVERLAP_H
#define GRAFT_CPU_CODEGEN_OVERLAP_H

#include "CodeGen/Access.h"

namespace graft::cpu {

struct Overlap {
  /// Some store may meet another access in a different lane.
  Reg isUnsafe;
  /// Every store is away from every other access.
  Reg isNone;
};

/// Whether the bytes that `access` covers can be told before the loops.
bool hasExtent(Kernel &k, const Access &access);

/// A block is loaded or stored whole before the next store begins. One loop can
/// do several accesses if each store is away from the others, or has each lane
/// at the same address as they do. The first `loads` of `accesses` are loads,
/// and each must have an extent.
Overlap findOverlap(const Frame &frame, Probe &tile, ArrayRef<Access> accesses,
                    size_t loads);

} // namespace graft::cpu

#endif // GRAFT_CPU_CODEGEN_OVERLAP_H
