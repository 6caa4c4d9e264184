//===- Overlap.h - Whether a store can share a loop with loads ------------===//

#ifndef GRAFT_CPU_CODEGEN_OVERLAP_H
#define GRAFT_CPU_CODEGEN_OVERLAP_H

#include "CodeGen/Access.h"

namespace graft::cpu {

/// A block is loaded whole before any of it is stored. One loop can do both if
/// the store is elsewhere, or if each lane overwrites just what it has read.
/// Gives true otherwise. Every access must be linear.
Reg mayOverlap(const Frame &frame, Probe &tile, ArrayRef<Access> loads,
               const Access &store);

} // namespace graft::cpu

#endif // GRAFT_CPU_CODEGEN_OVERLAP_H
