//===- Passes.h - The plugin's passes -------------------------------------===//

#ifndef GRAFT_ERRATA_PASSES_H
#define GRAFT_ERRATA_PASSES_H

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"

namespace errata {
#define GEN_PASS_DECL
#include "Passes.h.inc"
} // namespace errata

#endif // GRAFT_ERRATA_PASSES_H
