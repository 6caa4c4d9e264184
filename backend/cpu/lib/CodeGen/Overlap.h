//===- Overlap.h - Whether a store can share a loop with loads ------------===//

#ifndef GRAFT_CPU_CODEGEN_OVERLAP_H
#define GRAFT_CPU_CODEGEN_OVERLAP_H

#include "CodeGen/Access.h"

namespace graft::cpu {

/// A block is loaded or stored whole before the next store begins. One loop can
/// do several accesses if each store is away from the others, or has each lane
/// at the same address as they do. Gives true otherwise. The first `loads` of
/// `accesses` are loads, and all must be linear.
Reg mayOverlap(const Frame &frame, Probe &tile, ArrayRef<Access> accesses,
               size_t loads);

} // namespace graft::cpu

#endif // GRAFT_CPU_CODEGEN_OVERLAP_H
