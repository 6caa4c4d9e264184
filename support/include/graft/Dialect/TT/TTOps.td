//===- TTOps.td - Every op of the stable tt dialect -----------------------===//

#ifndef GRAFT_DIALECT_TT_TTOPS_TD
#define GRAFT_DIALECT_TT_TTOPS_TD

include "graft/Dialect/TT/TTComputeOps.td"
include "graft/Dialect/TT/TTMemoryOps.td"
include "graft/Dialect/TT/TTProgramOps.td"

#endif // GRAFT_DIALECT_TT_TTOPS_TD
