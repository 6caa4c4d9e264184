//===- Tickets.h - Tells the runtime which descriptor each use means ------===//
//
// A descriptor is a value on the CPU, and an address on a GPU. Its ticket is an
// integer that travels beside it, and says which place it would lie in.
//
//===----------------------------------------------------------------------===//

#ifndef GRAFT_TLX_CPU_TICKETS_H
#define GRAFT_TLX_CPU_TICKETS_H

#include "Tlx.h"

namespace graft::tlx {

/// The ticket of each descriptor that may lie in a place which is used again.
using Tickets = llvm::DenseMap<mlir::Value, mlir::Value>;

/// Has the runtime hand out tickets, and check them before Triton's own ops.
/// Makes branches and loops carry them.
Tickets issueTickets(tt::FuncOp kernel);

} // namespace graft::tlx

#endif // GRAFT_TLX_CPU_TICKETS_H
