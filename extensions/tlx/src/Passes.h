//===- Passes.h - The passes of the tlx extension -------------------------===//

#ifndef GRAFT_TLX_PASSES_H
#define GRAFT_TLX_PASSES_H

#include "Tlx.h"
#include "mlir/Pass/Pass.h"

namespace graft::tlx {

#define GEN_PASS_DECL
#include "Passes.h.inc"

} // namespace graft::tlx

#endif // GRAFT_TLX_PASSES_H
