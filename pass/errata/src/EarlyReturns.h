//===- EarlyReturns.h - Writes `return` in a branch as plain `if` ---------===//

#ifndef GRAFT_ERRATA_EARLYRETURNS_H
#define GRAFT_ERRATA_EARLYRETURNS_H

#include "Erratum.h"

namespace errata {

/// Gives `function` a single block, which Triton can inline into a loop. What
/// follows a branch is copied into each side that reaches it. Returns false if
/// it had one block, or would grow too large.
bool removeEarlyReturns(tt::FuncOp function);

} // namespace errata

#endif // GRAFT_ERRATA_EARLYRETURNS_H
