//===- LateBarriers.h - Barriers that wait until after pipelining ---------===//
//
// Triton pipelines no loop that has a barrier. So a detector asks for them on
// TTIR, and places them when it runs again on TTGIR. An op is found again by
// its source line, which Triton keeps through its rewrites.
//
//===----------------------------------------------------------------------===//

#ifndef GRAFT_ERRATA_LATEBARRIERS_H
#define GRAFT_ERRATA_LATEBARRIERS_H

#include "Erratum.h"

namespace errata {

enum class Side : uint8_t { Before, After };

/// `op` is a store or an atomic.
void askForBarrier(Operation *op, Side side);

/// Places those that any detector has asked for.
void placeBarriers(Search &search);

} // namespace errata

#endif // GRAFT_ERRATA_LATEBARRIERS_H
