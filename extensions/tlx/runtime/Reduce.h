//===- Reduce.h - Combines a block with global memory ---------------------===//

#ifndef GRAFT_TLX_RUNTIME_REDUCE_H
#define GRAFT_TLX_RUNTIME_REDUCE_H

#include "Constants.h"

namespace graft::tlx::runtime {

/// Applies the box's reduction to each element at `to`, one at a time.
void reduceAtomically(const Box &box, char *to, const char *from,
                      int64_t bytes);

} // namespace graft::tlx::runtime

#endif // GRAFT_TLX_RUNTIME_REDUCE_H
