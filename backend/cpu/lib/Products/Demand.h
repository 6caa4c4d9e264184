//===- Demand.h - How much of a block reaches memory ----------------------===//

#ifndef GRAFT_CPU_PRODUCTS_DEMAND_H
#define GRAFT_CPU_PRODUCTS_DEMAND_H

#include "OpTraits.h"

namespace graft::cpu {

/// Emits an `i32` such that the positions of `block` from there on, along
/// `dim`, reach only lanes that are masked off in stores and atomics. It is
/// known before `before`, which is or holds the op that defines `block`.
/// Returns null if they may reach more, or if the masks are not known so early.
Value emitDemand(Value block, unsigned dim, Operation *before);

} // namespace graft::cpu

#endif // GRAFT_CPU_PRODUCTS_DEMAND_H
